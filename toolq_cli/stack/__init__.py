"""What `toolq up` runs: Postgres, Redis and toolq's own parts, under one supervisor."""
