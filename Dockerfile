ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS runtime
# PoCL renders on CPUs and links its kernels with binutils. NVIDIA's driver is mounted by the container toolkit.
RUN apt-get update \
    && apt-get install -y --no-install-recommends binutils pocl-opencl-icd python3 tini \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*

FROM runtime AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
WORKDIR /source
COPY . .
# As a variable, it also holds for the packages that build ours.
ENV PIP_CONSTRAINT=/source/deploy/constraints.txt
RUN python3 -m venv --without-pip /opt/tilebrot \
    && python3 -m pip --python /opt/tilebrot/bin/python install --no-cache-dir '.[exr]'

FROM runtime
COPY --from=build /opt/tilebrot /opt/tilebrot
# Drivers keep compiled kernels under the home folder, so it is the one that can be written.
RUN useradd --uid 10001 --home-dir /cache tilebrot && install -d -o tilebrot -g tilebrot /cache
ENV PATH=/opt/tilebrot/bin:$PATH \
    HOME=/cache \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    TILEBROT_CACHE_DIR=/cache \
    TILEBROT_HOST=0.0.0.0 \
    TILEBROT_PORT=8000
USER 10001:10001
WORKDIR /cache
VOLUME /cache
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s \
    CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['TILEBROT_PORT'])); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "-s", "--", "tilebrot"]
CMD ["serve"]
