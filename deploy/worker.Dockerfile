# The worker image holds only Python and libraries: ISAES sends its own code, and its plugins, with each job.
ARG BASE=python:3.13-slim
FROM ${BASE}
COPY requirements.txt /tmp/pins.txt
RUN apt-get update && apt-get install -y --no-install-recommends tesseract-ocr && rm -rf /var/lib/apt/lists/*
RUN python3 -m pip install --no-cache-dir --constraint /tmp/pins.txt \
    h5py lxml matplotlib numpy pillow pint pluggy polars pydantic pypdfium2 python-calamine scipy \
    && rm /tmp/pins.txt
USER 65534:65534
