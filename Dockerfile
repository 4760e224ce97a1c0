# Untested: no Docker engine has built this file yet.
# The sandbox needs three options on `docker run`: see docs/sandbox.md.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin knowhow

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git nodejs npm python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data knowhow
COPY --from=build /source/target/release/knowhow /usr/local/bin/
USER 10001
WORKDIR /data
VOLUME /data
ENV HOME=/data KNOWHOW_DATA=/data KNOWHOW_LISTEN=0.0.0.0:8787 KNOWHOW_LOG_FORMAT=json
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=3s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8787/readyz"]
ENTRYPOINT ["knowhow"]
CMD ["serve"]
