# The bot, PostgreSQL and the sandbox. See docs/deployment.md.
services:
  bot:
    build: .
    restart: unless-stopped
    env_file: .env
    environment:
      SAYSO_HOME: /data
      SAYSO_DATABASE_URL: postgresql://sayso:${POSTGRES_PASSWORD:?set it in .env}@postgres/sayso
      SAYSO_SANDBOX_URL: http://sandbox:3980
      SAYSO_SANDBOX_TOKEN: ${SAYSO_SANDBOX_TOKEN:?set it in .env}
      SAYSO_CONSOLE_HOST: 0.0.0.0
      NO_PROXY: sandbox,${NO_PROXY:-localhost}
    ports:
      - "3978:3978"
      - "127.0.0.1:3979:3979"
    volumes:
      - bot:/data
      - type: bind
        source: ./sayso.toml
        target: /app/sayso.toml
        read_only: true
        bind:
          create_host_path: false
      - ./knowledge:/app/knowledge:ro
    networks: [database, outside]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 20s
    depends_on:
      postgres:
        condition: service_healthy
      sandbox:
        condition: service_started

  # It runs strangers' pages, so it gets none of the bot's secrets, and no route to the database.
  sandbox:
    build: .
    command: [sandbox]
    restart: unless-stopped
    env_file:
      - path: sandbox.env
        required: false
        # Or Compose would take a `$` in a password for a variable.
        format: raw
    environment:
      # A raw file keeps the quotes round its values, so the sandbox takes them off.
      SAYSO_SANDBOX_UNQUOTE: "1"
      SAYSO_SANDBOX_URL: http://0.0.0.0:3980
      SAYSO_SANDBOX_MIN_ISOLATION: ${SAYSO_SANDBOX_MIN_ISOLATION:-}
      SAYSO_SANDBOX_MAX_BROWSERS: ${SAYSO_SANDBOX_MAX_BROWSERS:-}
      SAYSO_SANDBOX_IDLE_SECONDS: ${SAYSO_SANDBOX_IDLE_SECONDS:-}
      SAYSO_CA_FILE: ${SAYSO_CA_FILE:-}
      SAYSO_SANDBOX_TOKEN: ${SAYSO_SANDBOX_TOKEN:?set it in .env}
    volumes:
      - sandbox:/data
    networks: [outside]
    # Root, with only what it takes to run Chromium as `nobody`, who cannot read the sites' secrets.
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, KILL, SETGID, SETUID]
    # Docker's default profile refuses the namespaces of Chromium's own sandbox.
    security_opt: ["no-new-privileges:true", "seccomp=./sandbox/seccomp.json"]
    shm_size: 1gb
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 3980), 5)"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sayso]
      interval: 5s
      retries: 12

networks:
  database:
    internal: true
  outside:

volumes:
  bot:
  sandbox:
  postgres:
