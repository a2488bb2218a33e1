# One image for the JobManager, the TaskManagers and the `wakeline` command. From the repository's root:
#   docker build -f docker/Dockerfile -t wakeline .
#   docker build -f docker/Dockerfile -t wakeline:gpu --build-arg EXTRAS='[gpu]' .
# The GPU image takes CUDA from Python packages, so the host needs only the driver and NVIDIA's container toolkit.
FROM python:3.11-slim-bookworm AS build
# On ARM, PyFlink has no wheel. It and its bridge to Java are compiled, which takes a compiler and Java's headers.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential default-jdk-headless maven
ENV JAVA_HOME=/usr/lib/jvm/default-java
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/wakeline \
 && /opt/wakeline/bin/pip install --no-cache-dir -c /source/constraints.txt "/source${EXTRAS}"
ENV WAKELINE_CACHE=/var/cache/wakeline
RUN /opt/wakeline/bin/python /source/docker/fetch_jars.py

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 openjdk-17-jre-headless tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 wakeline \
 && install -d -o wakeline /data
COPY --from=build /opt/wakeline /opt/wakeline
COPY --from=build --chown=wakeline /var/cache/wakeline /var/cache/wakeline
COPY flink-conf /opt/flink-conf
ENV PATH=/opt/wakeline/bin:/opt/flink-conf:$PATH \
    WAKELINE_CACHE=/var/cache/wakeline \
    NUMBA_CACHE_DIR=/var/cache/wakeline/kernels
USER wakeline
WORKDIR /data
# The demo proves the image, and leaves the kernels compiled.
RUN wakeline demo --out /tmp/demo && rm -r /tmp/demo
ENTRYPOINT ["tini", "--"]
CMD ["wakeline", "--help"]
