# Replicas behind nginx, with batch workers. Set DIARIST_API_KEYS and POSTGRES_PASSWORD first, each
# for example to the output of `openssl rand -hex 24`.
name: diarist-cluster

x-diarist: &diarist
  image: diarist:local
  environment:
    # Named, so that a container which lacks a model fails, and does not start with a lesser one.
    DIARIST_SEGMENTER: neural
    DIARIST_VOICES: embedding
    DIARIST_RECOGNISER: base
    DIARIST_API_KEYS: ${DIARIST_API_KEYS:?set it to a long random key}
    DIARIST_DATABASE_URL: postgresql://diarist:${POSTGRES_PASSWORD:?set it}@postgres/diarist
    DIARIST_REDIS_URL: redis://redis
    DIARIST_STORAGE_URL: /shared
  volumes:
    - audio:/shared
    - /data # each container's own, for uploads on their way
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 60s
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  replica:
    <<: *diarist
    build: ..
    command: [serve, --workers, "2"]
    deploy: { replicas: 2 }

  worker:
    <<: *diarist
    pull_policy: never
    command: [worker]
    healthcheck: { disable: true }
    cpu_shares: 2 # on a shared host, streams come first
    deploy: { replicas: 2 }

  nginx:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    command: [nginx, -p, /tmp, -e, stderr, -c, /etc/diarist/nginx.conf, -g, "daemon off;"]
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - ./nginx.conf:/etc/diarist/nginx.conf:ro
      - ./site.conf:/etc/diarist/site.conf:ro
    depends_on:
      replica: { condition: service_healthy }
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: diarist
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=diarist]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: valkey/valkey:8-alpine
    # Nothing in it needs to outlive it, and checkpoints should not reach a disk.
    command: [valkey-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  audio:
  records:
