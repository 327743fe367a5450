# From the root of the repository: docker build -f deploy/Dockerfile -t REGISTRY/kubetempo:TAG .
FROM python:3.11-slim-bookworm AS base

FROM base AS build
WORKDIR /source
COPY . .
RUN sh deploy/install.sh /opt/kubetempo

FROM base
# Git sinks run git and ssh, and ssh needs the user to exist. tini reaps what they leave behind.
# The base image has no bytecode for the standard library, and a read-only root cannot keep any.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 65532 kubetempo \
 && useradd --uid 65532 --gid 65532 --home-dir /nonexistent --no-create-home kubetempo \
 && install -d -o kubetempo -g kubetempo /data \
 && python -m compileall -q -j 0 -x '/(site-packages|tests?)/' /usr/local/lib/python3.11
COPY --from=build /opt/kubetempo /opt/kubetempo
# In the state folder the controller notes where its Temporal is, for commands run in the pod.
ENV PATH=/opt/kubetempo/bin:$PATH KUBETEMPO_DATA_DIR=/data/temporal XDG_STATE_HOME=/tmp/state
USER 65532:65532
EXPOSE 8080
# It writes only to /tmp and, with the embedded Temporal, to /data.
ENTRYPOINT ["tini", "--", "kubetempo"]
CMD ["run"]
