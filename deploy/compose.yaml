# hermes-web beside Hermes. See docs/deploy.md.
name: hermes

services:
  # Leave this service out if Hermes already runs elsewhere on this machine.
  hermes:
    image: nousresearch/hermes-agent
    command: ["gateway", "run"]
    restart: unless-stopped
    environment:
      HERMES_UID: ${HERMES_UID:-10000}
      HERMES_GID: ${HERMES_GID:-10000}
    volumes:
      - ${HERMES_HOME:-~/.hermes}:/opt/data

  hermes-web:
    build: ..
    restart: unless-stopped
    init: true
    user: ${HERMES_UID:-10000}:${HERMES_GID:-10000}
    environment:
      TZ: ${TZ:-UTC}
    ports:
      # Without the address in front, Docker would publish it to the network, past the firewall.
      - 127.0.0.1:8722:8722
    volumes:
      - ${HERMES_HOME:-~/.hermes}:/opt/data
      - history:/var/lib/hermes-web
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  history:
