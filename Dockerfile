FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE NOTICE ./
COPY core core
COPY service service
COPY clients clients
COPY examples/conversation.flac examples/
RUN python -m venv /opt/diarist && /opt/diarist/bin/pip install --no-cache-dir '.[cluster]'
# The build fails if any model cannot be fetched, so no image is quietly less accurate.
RUN HF_HUB_CACHE=/opt/models/hub XDG_CACHE_HOME=/opt/models /opt/diarist/bin/diarist models \
    && chmod -R a+rX /opt/models

FROM python:3.12-slim
COPY --from=build /opt/diarist /opt/diarist
COPY --from=build /opt/models /opt/models
RUN install -d -o 10001 -g 10001 -m 700 /data /shared
# Long recordings need temporary files, which should be on the volume and not in memory.
ENV PATH=/opt/diarist/bin:$PATH \
    HF_HUB_CACHE=/opt/models/hub \
    HF_HUB_OFFLINE=1 \
    XDG_CACHE_HOME=/opt/models \
    TMPDIR=/data \
    DIARIST_DATA_DIR=/data \
    DIARIST_HOST=0.0.0.0 \
    DIARIST_PORT=8000
USER 10001:10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', os.environ['DIARIST_PORT']); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["diarist"]
CMD ["serve"]
