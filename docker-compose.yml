# Start it with deploy/up, which makes the secrets. See docs/cluster.md.
name: isaes

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  networks: [inside]
  logging: {driver: json-file, options: {max-size: 20m, max-file: "5"}}

x-settings: &settings
  PF_ISAES_HOSTED: "1"
  PF_ISAES_ACTOR_SECRET_FILE: /run/secrets/actor-secret
  PF_ISAES_PEERS: >-
    {"policy": "policy:50051", "workflow": "workflow:50051", "investigation": "investigation:50051",
    "literature": "literature:50051", "executor": "executor:50051", "presentation": "presentation:50051",
    "lifecycle": "lifecycle:50051"}

x-stores: &stores
  <<: *settings
  PF_ISAES_DATABASE_URL_FILE: /run/secrets/database-url
  PF_ISAES_NATS_URL_FILE: /run/secrets/nats-url
  PF_ISAES_BUCKET_FILE: /run/secrets/bucket

x-service: &service
  <<: *confined
  image: isaes
  pull_policy: never
  init: true
  volumes: [/scratch]
  env_file: [deploy/private/settings.env]
  environment: *stores
  secrets: [actor-secret, database-url, nats-url, bucket]
  # Longer than the wait for a model's reply, so that stopping loses none that was paid for.
  stop_grace_period: 11m
  depends_on:
    migrate: {condition: service_completed_successfully}
    nats: {condition: service_healthy}
    storage: {condition: service_healthy}
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 10s
    timeout: 10s
    start_period: 3m

x-keyholder: &keyholder
  <<: *service
  env_file: [deploy/private/settings.env, deploy/private/model.env]
  environment:
    <<: *stores
    PF_ISAES_ENCRYPTION_KEYS_FILE: /run/secrets/encryption-keys
  secrets: [actor-secret, database-url, nats-url, bucket, encryption-keys]

x-store: &store
  <<: *confined
  user: "10001:10001"
  tmpfs: [/tmp]
  depends_on:
    volumes: {condition: service_completed_successfully}

services:
  gateway:
    <<: *service
    command: [service, gateway]
    environment: *settings
    secrets: [actor-secret]
    networks: [inside, outside]
    ports:
      - ${ISAES_ADDRESS:-127.0.0.1}:${ISAES_REST_PORT:-8040}:8040
      - ${ISAES_ADDRESS:-127.0.0.1}:${ISAES_GRPC_PORT:-8041}:50051
  policy:
    <<: *keyholder
    command: [service, policy]
  workflow:
    <<: *service
    command: [service, workflow]
  investigation:
    <<: *keyholder
    command: [service, investigation]
    networks: [inside, outside]
  literature:
    <<: *service
    command: [service, literature]
    networks: [inside, outside]
  executor:
    <<: *service
    command: [service, executor]
    environment:
      <<: *stores
      PF_ISAES_SANDBOX: docker
    volumes: [/scratch, "${ISAES_ENGINE_SOCKET:?run deploy/up}:/var/run/docker.sock"]
    group_add: ["${ISAES_ENGINE_GROUP:?run deploy/up}"]
  presentation:
    <<: *service
    command: [service, presentation]
  lifecycle:
    <<: *service
    command: [service, lifecycle]

  migrate:
    <<: *service
    command: [migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}
  admin:
    <<: *keyholder
    profiles: [tools]
    entrypoint: [isaes, admin]
    restart: "no"
    healthcheck: {disable: true}

  postgres:
    <<: *confined
    image: ${POSTGRES_IMAGE:-postgres:17}
    user: postgres
    entrypoint: [sh, -ec]
    command:
      - |
        [ -s "$$PGDATA/PG_VERSION" ] || initdb --encoding UTF8 --locale C.UTF-8 --data-checksums \
          --auth scram-sha-256 --username isaes --pwfile /run/secrets/database-password
        echo 'host all isaes all scram-sha-256' >/tmp/hba.conf
        exec postgres -c 'listen_addresses=*' -c hba_file=/tmp/hba.conf -c unix_socket_directories= -c max_connections=300
    environment: {PGDATA: /var/lib/postgresql/isaes}
    secrets: [database-password]
    volumes: ["database:/var/lib/postgresql"]
    tmpfs: [/tmp]
    shm_size: 256m
    stop_signal: SIGINT
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, isaes, --dbname, postgres]
      interval: 5s
      start_period: 2m
  nats:
    <<: *store
    image: ${NATS_IMAGE:-nats:2.11-alpine}
    entrypoint: [nats-server, --jetstream, --store_dir, /state, --config, /run/secrets/nats-config]
    secrets: [nats-config]
    volumes: ["events:/state"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 2m
  storage:
    <<: *store
    image: ${STORAGE_IMAGE:-chrislusf/seaweedfs:4.18}
    # Only S3, which asks for keys, listens beyond this container.
    entrypoint: >-
      weed server -dir=/state -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -volume.preStopSeconds=0
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -s3.config=/run/secrets/storage-config
    secrets: [storage-config]
    volumes: ["evidence:/state"]
    healthcheck:
      # It is healthy once it has the bucket, which the first check makes.
      test: >-
        wget -qO /dev/null http://127.0.0.1:8333/healthz && { wget -qO /dev/null http://127.0.0.1:8888/buckets/evidence/
        || { echo s3.bucket.create -name evidence | weed shell -master 127.0.0.1:9333; false; }; }
      interval: 5s
      start_period: 2m
  # A new volume belongs to root. This hands two of them over, and exits.
  volumes:
    image: isaes
    pull_policy: never
    user: root
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN]
    network_mode: none
    entrypoint: [chown, "10001:10001", /events, /evidence]
    volumes: ["events:/events", "evidence:/evidence"]

networks:
  inside: {internal: true}
  outside: {}

volumes:
  database: {}
  events: {}
  evidence: {}

secrets:
  actor-secret: {file: deploy/private/actor-secret}
  bucket: {file: deploy/private/bucket}
  database-password: {file: deploy/private/database-password}
  database-url: {file: deploy/private/database-url}
  encryption-keys: {file: deploy/private/encryption-keys}
  nats-config: {file: deploy/private/nats-config}
  nats-url: {file: deploy/private/nats-url}
  storage-config: {file: deploy/private/storage-config}
