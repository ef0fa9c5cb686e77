# The config of docker-compose.yml. Each pool here needs a worker service there.
Pools:
  heavy: {Concurrency: 4, MemoryMb: 512}

ToolSystem:
  WorkingDirectory: "~"  # Tools can create files there, which they can't beside this file.
  DrainTimeout: 180000  # If you raise it, raise stop_grace_period too.
  Tools:
    count_primes: {Pool: heavy, Timeout: 10000, Idempotent: true}
