# docker build --tag ocuscreen:1.0.0 .
# docker build --tag ocuscreen:1.0.0-cuda --target cuda .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
    ca-certificates curl libstdc++6 python3 tzdata \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
WORKDIR /source
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir --constraint constraints.txt uv
# Python cannot write its bytecode to a read-only root, so it is compiled here.
# The base's certificates are trusted, so that a base can add those of a site's proxy.
ENV PATH=/opt/uv/bin:$PATH VIRTUAL_ENV=/opt/ocuscreen \
    UV_CONSTRAINT=constraints.txt UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
RUN uv venv --python /usr/bin/python3 /opt/ocuscreen && uv pip install --requirement pyproject.toml

# NVIDIA's libraries come as wheels, so both targets have one base. The driver is the host's.
FROM build AS build-cuda
RUN uv pip install --requirement pyproject.toml --extra gpu
COPY . .
RUN uv pip install --no-deps .

FROM build AS build-cpu
COPY . .
RUN uv pip install --no-deps . \
    && rm -f /opt/ocuscreen/lib/python3*/site-packages/onnxruntime/capi/*providers_cuda.so

FROM python AS service
RUN groupadd --gid 10001 ocuscreen \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-log-init ocuscreen \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
# Only /data and /tmp are written to.
ENV PATH=/opt/ocuscreen/bin:$PATH HOME=/tmp OCUSCREEN_DATA_DIR=/data OCUSCREEN_HOST=0.0.0.0
USER 10001:10001
WORKDIR /tmp
VOLUME /data
EXPOSE 8000 11112
# The certificate, if there is one, is for the service's name and not for loopback.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD curl --fail --silent --show-error --insecure --noproxy '*' \
    "http${OCUSCREEN_TLS_CERT:+s}://127.0.0.1:${OCUSCREEN_HTTP_PORT:-8000}/readyz"
ENTRYPOINT ["ocuscreen"]
CMD ["serve"]

FROM service AS cuda
COPY --from=build-cuda /opt/ocuscreen /opt/ocuscreen
# Where some clusters mount the driver.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64

FROM service AS cpu
COPY --from=build-cpu /opt/ocuscreen /opt/ocuscreen
