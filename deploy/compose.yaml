# Waypost with Celery, PostgreSQL and Redis. docs/deployment.md has the commands.

x-waypost: &waypost
  build: ..
  restart: unless-stopped
  # Any other setting goes there too, and so do a bucket's credentials, such as AWS_ACCESS_KEY_ID.
  env_file: .env
  environment:
    WAYPOST_SECRET_KEY: ${WAYPOST_SECRET_KEY:?Make one with openssl rand -hex 32}
    DATABASE_URL: postgres://waypost:${POSTGRES_PASSWORD:?Make one with openssl rand -hex 16}@postgres/waypost
    CELERY_BROKER_URL: redis://redis:6379/0
    WAYPOST_FILES_URL: ${WAYPOST_FILES_URL:-/data/files}
  # Servers and workers share it, for artifacts and attachments.
  volumes:
    - artifacts:/data
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  web:
    <<: *waypost
    command: waypost serve --host 0.0.0.0 --workers 2
    # On loopback alone, for a TLS proxy on this machine.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready')"]

  worker:
    <<: *waypost
    command: celery -A waypost worker

  beat:
    <<: *waypost
    command: celery -A waypost beat

  migrate:
    <<: *waypost
    command: waypost migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: waypost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Make one with openssl rand -hex 16}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image sets a new database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=waypost]
      interval: 2s
      retries: 30

  # It carries only wake-ups, so it keeps nothing.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  artifacts:
  database:
