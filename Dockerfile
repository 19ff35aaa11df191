# docker buildx build --platform=linux/amd64,linux/arm64 --tag=plimsoll:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN hack/build && hack/runtime-root build/plimsoll /runtime

FROM scratch
COPY --from=build /runtime/ /
ENV PATH=/usr/local/bin HOME=/root
USER 65532:65532
WORKDIR /
EXPOSE 8085
CMD ["/cluster-autoscaler"]
