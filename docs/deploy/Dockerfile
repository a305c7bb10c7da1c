# From the repository's root: docker build -f docs/deploy/Dockerfile -t botcanary .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --profile dist --path . --root /out

# Keep kubectl within one minor version of your cluster.
FROM registry.k8s.io/kubectl:v1.34.3 AS kubectl

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/botcanary botcanary
COPY --from=kubectl /bin/kubectl /usr/local/bin/
COPY --from=build /out/bin/botcanary /usr/local/bin/

USER 10001:10001
ENV BOTCANARY_CONFIG=/etc/botcanary/botcanary.toml STATE_DIRECTORY=/var/lib/botcanary/state
VOLUME /var/lib/botcanary
# tini reaps what a restart command leaves behind.
ENTRYPOINT ["tini", "--", "botcanary"]
CMD ["run"]
