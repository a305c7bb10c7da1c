# Put botcanary.toml and your bots' files in ./config, with `probes = "."`. Then:
#   DISCORD_TOKEN=... docker compose up --detach
#   docker compose exec botcanary botcanary status
name: botcanary

services:
  botcanary:
    build:
      context: ../..
      dockerfile: docs/deploy/Dockerfile
    restart: unless-stopped
    environment:
      DISCORD_TOKEN: ${DISCORD_TOKEN:?set it to the token of the canary}
    volumes:
      - ./config:/etc/botcanary:ro
      - state:/var/lib/botcanary
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  state:
