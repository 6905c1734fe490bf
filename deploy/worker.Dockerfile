# The worker image holds only Python and libraries: ISAES sends its own code with each job.
ARG BASE=python:3.13-slim
FROM ${BASE}
COPY requirements.txt /tmp/pins.txt
RUN python3 -m pip install --no-cache-dir --constraint /tmp/pins.txt matplotlib numpy scipy \
    && rm /tmp/pins.txt
USER 65534:65534
