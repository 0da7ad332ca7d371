# UNTESTED: this image has never been built. docs/operating.md tells how to run it.

FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /ratatoskr ./cmd/ratatoskr

# Build on this image to add the toolchains that your repositories' tests need.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git git-lfs openssh-client tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7447 --create-home --home-dir /var/lib/ratatoskr ratatoskr
COPY --from=build /ratatoskr /usr/local/bin/ratatoskr
USER ratatoskr
WORKDIR /var/lib/ratatoskr
VOLUME /var/lib/ratatoskr
EXPOSE 7447
# tini reaps what a killed git leaves behind.
ENTRYPOINT ["tini", "--", "ratatoskr"]
CMD ["up"]
