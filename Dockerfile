FROM node:24-bookworm-slim AS web
WORKDIR /web
COPY web/package.json web/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY web .
RUN npm run build

FROM rust:1.95-bookworm AS binary
WORKDIR /source
COPY . .
COPY --from=web /web/dist /bundle
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    archive=$(WAKELINE_WEB_BUNDLE=/bundle scripts/release) \
    && mkdir /release \
    && tar --extract --strip-components 1 --directory /release --file "$archive"

FROM debian:bookworm-slim
# The certificates are for webhooks, judges and single sign-on, and curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home wakeline \
    && install --directory --owner wakeline --group wakeline --mode 700 /data
COPY --from=binary /release/wakeline /usr/local/bin/
COPY --from=binary /release/LICENSE /release/THIRD-PARTY.txt /usr/share/doc/wakeline/

USER 10001
WORKDIR /data
ENV WAKELINE_DATA=/data WAKELINE_LISTEN=0.0.0.0:4318 WAKELINE_GRPC_LISTEN=0.0.0.0:4317
VOLUME /data
EXPOSE 4318 4317
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD curl --fail --silent --insecure --noproxy '*' "http${WAKELINE_TLS_CERT:+s}://127.0.0.1:${WAKELINE_LISTEN##*:}/healthz" || exit 1
ENTRYPOINT ["wakeline"]
CMD ["serve"]
