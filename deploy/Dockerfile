# From the repository's root: docker build -f deploy/Dockerfile -t freshet .

FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/mnt \
    apt-get update \
    && apt-get install -y --no-install-recommends /mnt/freshet_*.deb \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 -m 0700 /data
USER 10001:10001

# On these addresses the server refuses to start until it is told whom to admit: give it
# FRESHET_TOKEN_FILE, FRESHET_TLS_CLIENT_CA or FRESHET_ALLOW_UNAUTHENTICATED.
ENV FRESHET_LISTEN=0.0.0.0:50051 FRESHET_HTTP=0.0.0.0:8051 FRESHET_DATA_DIR=/data
EXPOSE 50051 8051
VOLUME /data
ENTRYPOINT ["freshet"]
CMD ["serve"]
