# One server and its database. ROLE is court or replica, and config/ holds its settings, genesis and keys.
services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: assize
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD to letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=assize]
      interval: 5s
  server:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    command: ["${ROLE:?set ROLE to court or replica}", serve, --config, "/etc/assize/${ROLE}.toml"]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    depends_on:
      database:
        condition: service_healthy
    environment:
      ASSIZE_LISTEN: 0.0.0.0:7400
      ASSIZE_DATABASE_URL: postgres://assize:${DATABASE_PASSWORD}@database/assize
      ASSIZE_LOG_FORMAT: json
    volumes:
      - ./config:/etc/assize:ro
    ports:
      - 127.0.0.1:7400:7400
volumes:
  database:
