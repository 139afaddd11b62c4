FROM python:3.11-slim

# Add `deep` or `heic` with: docker compose build --build-arg EXTRAS=postgres,s3,deep
ARG EXTRAS=postgres,s3

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

RUN useradd --create-home --uid 1000 cbir && install -d -o cbir -g cbir -m 700 /data
USER 1000
WORKDIR /home/cbir

# Compiled kernels and downloaded models go to the volume, so that they are paid for once.
ENV CBIR_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    HF_HOME=/data/models
VOLUME /data

EXPOSE 8000
CMD ["cbir", "serve", "--host", "0.0.0.0"]
