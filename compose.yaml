# Keepwell on PostgreSQL, behind Caddy, which obtains the TLS certificate. docs/operations.md says how to start it.
name: keepwell

services:
  keepwell:
    build: .
    command: ["serve", "--workers", "${KEEPWELL_WORKERS:-1}"]
    env_file: .env
    environment:
      KEEPWELL_PUBLIC_URL: https://${KEEPWELL_DOMAIN:?set it in .env, such as memory.example.com}
      KEEPWELL_SECRET_KEY: ${KEEPWELL_SECRET_KEY:?set it in .env, to 32 random characters or more}
      KEEPWELL_DATABASE_URL: postgresql://keepwell@postgres/keepwell
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}  # apart from the URL, where it would need escaping
      # The port is not published, so only this file's containers can reach it.
      KEEPWELL_TRUSTED_PROXIES: 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16
    volumes: ["data:/data"]
    networks: [front, back]
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 40s
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  postgres:
    image: postgres:15
    command: ["postgres", "-c", "max_connections=300"]
    environment:
      POSTGRES_USER: keepwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [back]
    shm_size: 256mb
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "keepwell"]
      interval: 5s
      retries: 20
    restart: unless-stopped

  caddy:
    image: caddy:2
    environment:
      KEEPWELL_DOMAIN: ${KEEPWELL_DOMAIN:?set it in .env, such as memory.example.com}
    ports: ["80:80", "443:443"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    networks: [front]
    restart: unless-stopped

networks:
  front:
  back: {internal: true}

volumes:
  data:
  postgres:
  certificates:
