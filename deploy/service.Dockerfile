# One image runs every service, the migration and `isaes admin`.
ARG BASE=python:3.13-slim
FROM ${BASE} AS build
WORKDIR /source
RUN python3 -m venv /opt/isaes
# The libraries come first, so that a change to ISAES does not install them again.
COPY pyproject.toml requirements.txt ./
RUN python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >needed.txt \
    && /opt/isaes/bin/pip install --no-cache-dir --constraint requirements.txt --requirement needed.txt hatchling
COPY README.md ./
COPY docs docs
COPY examples examples
COPY protos protos
COPY plugins plugins
COPY services services
RUN /opt/isaes/bin/pip install --no-cache-dir --no-deps --no-build-isolation --no-index .

FROM ${BASE}
COPY --from=build /opt/isaes /opt/isaes
RUN useradd --uid 10001 --home-dir /scratch isaes && install -d -o isaes -g isaes /scratch
ENV PATH=/opt/isaes/bin:$PATH TMPDIR=/scratch PF_ISAES_HOME=/scratch/home \
    PF_ISAES_LISTEN=0.0.0.0:50051 PF_ISAES_MONITOR_LISTEN=0.0.0.0:9090
USER 10001:10001
WORKDIR /scratch
ENTRYPOINT ["isaes"]
