# docs/serve.md shows how to run this image.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/estribo ./cmd/estribo \
 && mkdir -p /out/data /out/tmp

# The binary needs nothing but root certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/estribo /usr/local/bin/estribo
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
ENV PATH=/usr/local/bin HOME=/data ESTRIBO_DB=/data/estribo.db
VOLUME /data
WORKDIR /agents
EXPOSE 8080
ENTRYPOINT ["estribo"]
CMD ["serve", "agent.yaml", "--listen", ":8080"]
