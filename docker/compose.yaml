# One machine. Set DIARIST_API_KEYS first, for example to the output of `openssl rand -hex 24`.
name: diarist

services:
  diarist:
    build: ..
    image: diarist:local
    environment:
      DIARIST_API_KEYS: ${DIARIST_API_KEYS:?set it to a long random key}
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  data:
