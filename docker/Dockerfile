# From the project's folder: docker build -f docker/Dockerfile -t dagward .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
# In a layer of their own, so that a change to the code does not fetch them again.
COPY scripts/common.sh scripts/
RUN ["bash", "-c", "source scripts/common.sh && install_packages \"${build_packages[@]}\" \"${deb_packages[@]}\""]
COPY . .
RUN scripts/package

FROM ${BASE}
# A copy and not a mount, since Podman's cache does not notice that what is mounted has changed.
COPY --from=build /src/build-package/dagward_*.deb /package/
# The ids are fixed, so that a volume fits the next image too. PostgreSQL's programs are for the embedded database, so
# Debian's own cluster and its key are left out.
RUN groupadd --gid 8780 dagward && \
    useradd --uid 8780 --gid dagward --home-dir /var/lib/dagward-tasks --shell /usr/sbin/nologin dagward && \
    mkdir -p /etc/postgresql-common/createcluster.d && \
    echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/dagward.conf && \
    apt-get -qq update && \
    DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends /package/dagward_*.deb \
      git openssh-client tini && \
    apt-get clean && \
    rm -rf /package /var/lib/apt/lists/* /etc/ssl/private/ssl-cert-snakeoil.key

# Tasks end with their container, so a stop must wait for them.
ENV DAGWARD_HOME=/var/lib/dagward DAGWARD_ON_SIGTERM=drain DAGWARD_LISTEN=0.0.0.0:8780
USER 8780:8780
VOLUME /var/lib/dagward
EXPOSE 8780
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m CMD ["dagward", "ping"]
ENTRYPOINT ["tini", "--", "dagward"]
CMD ["serve"]
