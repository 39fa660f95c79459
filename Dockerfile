# docker build -t wordgate .                    for CPUs
# docker build -t wordgate:cuda --target cuda .  for an NVIDIA GPU; torch brings the CUDA libraries
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
# Installing compiles the kernels for every instruction set, so the final image needs no compiler.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && python -m venv /opt/wordgate
ENV PATH=/opt/wordgate/bin:$PATH PIP_NO_CACHE_DIR=1 WORDGATE_BUILD_KERNELS=all
COPY requirements.txt ./

FROM build AS build-cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --index-url "$TORCH_INDEX" "$(grep '^torch==' requirements.txt)+cpu"
COPY pyproject.toml hatch_build.py README.md LICENSE ./
COPY app app
ARG EXTRAS=[postgres]
RUN pip install -c requirements.txt ".$EXTRAS"

FROM build AS build-cuda
COPY pyproject.toml hatch_build.py README.md LICENSE ./
COPY app app
ARG EXTRAS=[postgres]
RUN pip install -c requirements.txt ".$EXTRAS"

FROM ${BASE} AS runtime
RUN useradd --uid 10001 --create-home --home-dir /data wordgate \
    && install -d -o wordgate -m 700 /store
ENV PATH=/opt/wordgate/bin:$PATH \
    HF_HOME=/data/hub \
    WORDGATE_CACHE_DIR=/data/cache \
    WORDGATE_DATA_DIR=/store \
    WORDGATE_BIND=0.0.0.0:8888 \
    WORDGATE_TRANSLATE_MODEL=facebook/m2m100_418M
USER 10001
WORKDIR /data
VOLUME /data /store
EXPOSE 8888
HEALTHCHECK --start-period=30m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8888); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["wordgate"]
CMD ["serve"]

FROM runtime AS cuda
COPY --from=build-cuda /opt/wordgate /opt/wordgate
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    WORDGATE_GENERATE_DEVICE=cuda \
    WORDGATE_GENERATE_MODEL=HuggingFaceTB/SmolLM2-1.7B-Instruct

FROM runtime AS cpu
COPY --from=build-cpu /opt/wordgate /opt/wordgate
ENV WORDGATE_GENERATE_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct
