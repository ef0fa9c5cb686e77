"""Create the tables."""

from alembic import op

revision = "0001"
down_revision = None

STATEMENTS = """
    CREATE TABLE installation (
        is_the_one boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
        salt bytea NOT NULL,
        time_zone text NOT NULL,
        quotas json NOT NULL
    );
    INSERT INTO installation (salt, time_zone, quotas)
    VALUES (uuid_send(gen_random_uuid()), 'UTC', '[]');

    CREATE TABLE services (
        name text PRIMARY KEY,
        created_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE api_keys (
        id text PRIMARY KEY,
        service text NOT NULL REFERENCES services,
        digest bytea NOT NULL UNIQUE,
        is_admin boolean NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        revoked_at timestamptz
    );

    CREATE TABLE processes (
        id uuid PRIMARY KEY,
        name text NOT NULL,
        pool text,
        started_at timestamptz NOT NULL DEFAULT now(),
        heartbeat_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE catalogs (
        pool text PRIMARY KEY,
        body json NOT NULL,
        publisher uuid NOT NULL,
        published_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE runs (
        id uuid PRIMARY KEY,
        kind text NOT NULL,
        service text NOT NULL,
        user_id text,
        group_id text,
        status text NOT NULL,
        error_code text,
        owner uuid NOT NULL,
        epoch integer NOT NULL,
        background boolean NOT NULL,
        stored boolean NOT NULL,
        conversation_id uuid,
        previous_id uuid,
        idempotency_key text,
        request_digest text,
        inputs integer NOT NULL,
        webhook_due_at timestamptz,
        webhook_attempts integer NOT NULL DEFAULT 0,
        created_at timestamptz NOT NULL DEFAULT now(),
        ended_at timestamptz
    );
    CREATE INDEX runs_open ON runs (owner) WHERE ended_at IS NULL;
    CREATE INDEX runs_of_request ON runs (request_digest, id);
    CREATE INDEX runs_of_user ON runs (user_id, id) WHERE user_id IS NOT NULL;
    CREATE INDEX runs_by_time ON runs USING brin (created_at) WITH (autosummarize = on);
    CREATE UNIQUE INDEX runs_keyed ON runs (service, idempotency_key)
        WHERE idempotency_key IS NOT NULL;
    CREATE INDEX runs_in_line ON runs (conversation_id)
        WHERE conversation_id IS NOT NULL AND ended_at IS NULL;
    CREATE UNIQUE INDEX runs_one_turn_at_a_time ON runs (conversation_id)
        WHERE conversation_id IS NOT NULL AND status = 'running';
    CREATE INDEX runs_to_announce ON runs (webhook_due_at)
        WHERE webhook_due_at IS NOT NULL AND ended_at IS NOT NULL;

    CREATE TABLE items (
        run_id uuid,
        position integer,
        kind text NOT NULL,
        body json NOT NULL,
        PRIMARY KEY (run_id, position)
    );

    CREATE TABLE events (
        run_id uuid,
        batch integer,
        body text NOT NULL,
        PRIMARY KEY (run_id, batch)
    );

    CREATE TABLE conversations (
        id uuid PRIMARY KEY,
        service text NOT NULL,
        metadata json NOT NULL,
        length bigint NOT NULL DEFAULT 0,
        created_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE conversation_items (
        conversation_id uuid REFERENCES conversations ON DELETE CASCADE,
        position bigint,
        label text NOT NULL,
        is_listed boolean NOT NULL,
        kind text NOT NULL,
        body text NOT NULL,
        user_id text,
        created_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (conversation_id, position)
    );
    CREATE INDEX conversation_items_of_user ON conversation_items (user_id)
        WHERE user_id IS NOT NULL;
    CREATE INDEX conversation_items_label ON conversation_items (label, conversation_id);

    CREATE TABLE model_calls (
        run_id uuid,
        round integer,
        model text NOT NULL,
        service text NOT NULL,
        user_id text,
        group_id text,
        status text NOT NULL,
        attempts integer NOT NULL,
        input_tokens bigint,
        output_tokens bigint,
        cached_tokens bigint,
        reasoning_tokens bigint,
        cost numeric,
        created_at timestamptz NOT NULL DEFAULT now(),
        started_at timestamptz,
        ended_at timestamptz,
        latency interval GENERATED ALWAYS AS (ended_at - started_at) STORED,
        PRIMARY KEY (run_id, round)
    );
    CREATE INDEX model_calls_by_time ON model_calls USING brin (created_at)
        WITH (autosummarize = on);

    CREATE TABLE tool_calls (
        id uuid PRIMARY KEY,
        run_id uuid NOT NULL,
        position integer NOT NULL,
        result_position integer NOT NULL,
        tool text NOT NULL,
        service text NOT NULL,
        user_id text,
        group_id text,
        status text NOT NULL,
        outcome text,
        pool text,
        timeout interval,
        idempotent boolean NOT NULL,
        max_wait interval,
        not_before timestamptz,
        state_key text,
        cache_key text,
        cached boolean NOT NULL DEFAULT false,
        quota_keys text[],
        retries integer NOT NULL,
        parent_id uuid,
        approval text,
        attempts integer NOT NULL DEFAULT 0,
        free_attempts integer NOT NULL DEFAULT 0,
        worker_id uuid,
        worker text,
        created_at timestamptz NOT NULL DEFAULT now(),
        published_at timestamptz NOT NULL DEFAULT now(),
        started_at timestamptz,
        ended_at timestamptz,
        queue_time interval GENERATED ALWAYS AS (started_at - created_at) STORED,
        run_time interval GENERATED ALWAYS AS (ended_at - started_at) STORED,
        price numeric,
        cost numeric GENERATED ALWAYS AS (price * (attempts - free_attempts)) STORED
    );
    CREATE INDEX tool_calls_by_time ON tool_calls USING brin (created_at) WITH (autosummarize = on);
    CREATE INDEX tool_calls_open ON tool_calls (run_id) WHERE ended_at IS NULL;
    CREATE INDEX tool_calls_run ON tool_calls (run_id);
    CREATE UNIQUE INDEX tool_calls_approval ON tool_calls (approval) WHERE approval IS NOT NULL;
    CREATE INDEX tool_calls_held ON tool_calls (ended_at, tool) WHERE max_wait IS NOT NULL;
    CREATE INDEX tool_calls_cache ON tool_calls (cache_key, ended_at)
        WHERE cache_key IS NOT NULL AND outcome = 'ok' AND NOT cached;

    CREATE TABLE quota_use (
        key text COLLATE "C" PRIMARY KEY,
        used bigint NOT NULL
    );

    CREATE TABLE overrides (
        service text,
        scope text,
        subject text,
        meter text,
        is_block boolean,
        quota bigint,
        expires_at timestamptz,
        PRIMARY KEY (service, scope, subject, meter, is_block)
    );

    CREATE TABLE revisions (
        topic text PRIMARY KEY,
        number bigint NOT NULL
    );

    CREATE TABLE states (
        key text COLLATE "C" PRIMARY KEY,
        body json NOT NULL,
        version bigint NOT NULL,
        updated_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE credentials (
        run_id uuid PRIMARY KEY,
        sealed bytea NOT NULL
    );

    CREATE TABLE blobs (
        digest bytea PRIMARY KEY,
        content bytea NOT NULL
    );
    -- Images and audio are compressed already.
    ALTER TABLE blobs ALTER content SET STORAGE EXTERNAL;

    CREATE TABLE files (
        id text PRIMARY KEY,
        call_id uuid NOT NULL REFERENCES tool_calls,
        digest bytea NOT NULL REFERENCES blobs,
        media_type text NOT NULL,
        name text
    );
    CREATE INDEX ix_files_call_id ON files (call_id);
    CREATE INDEX ix_files_digest ON files (digest)
"""


def upgrade() -> None:
    for statement in STATEMENTS.split(";"):
        op.execute(statement)
