--
-- PostgreSQL database dump
--

\restrict toolq

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: toolq_kb; Type: SCHEMA; Schema: -; Owner: toolq_kb
--

CREATE SCHEMA toolq_kb;


ALTER SCHEMA toolq_kb OWNER TO toolq_kb;

--
-- Name: tally_model_calls(); Type: FUNCTION; Schema: public; Owner: toolq
--

CREATE FUNCTION public.tally_model_calls() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
    BEGIN
        INSERT INTO usage_news
            (ended_at, kind, name, service, user_id, group_id, pool, outcome,
             model_calls, model_errors, uncounted_calls, unpriced_calls,
             input_tokens, output_tokens, cached_tokens, reasoning_tokens, cost, seconds)
        SELECT NEW.ended_at, 'model',
            -- A key of usage_days must fit in 2,704 bytes, of which the caller may take 2,304.
            CASE WHEN octet_length(NEW.model) > 256 THEN left(NEW.model, 64) ELSE NEW.model END,
            NEW.service, coalesce(NEW.user_id, ''), coalesce(NEW.group_id, ''), '', NEW.status,
            1, (NEW.status <> 'completed')::integer,
            (NEW.input_tokens IS NULL)::integer, (NEW.cost IS NULL)::integer,
            NEW.input_tokens, NEW.output_tokens, NEW.cached_tokens, NEW.reasoning_tokens,
            NEW.cost, date_part('epoch', NEW.latency)
        WHERE NEW.attempts > 0;
        RETURN NULL;
    END $$;


ALTER FUNCTION public.tally_model_calls() OWNER TO toolq;

--
-- Name: tally_tool_calls(); Type: FUNCTION; Schema: public; Owner: toolq
--

CREATE FUNCTION public.tally_tool_calls() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
    BEGIN
        INSERT INTO usage_news
            (ended_at, kind, name, service, user_id, group_id, pool, outcome,
             tool_calls, tool_errors, refusals, cache_hits, unpriced_calls, cost, seconds)
        SELECT NEW.ended_at, 'tool', NEW.tool, NEW.service, coalesce(NEW.user_id, ''),
            coalesce(NEW.group_id, ''), coalesce(NEW.pool, ''), NEW.outcome,
            1, has_failed::integer, (NOT has_failed AND NEW.outcome <> 'ok')::integer,
            NEW.cached::integer, (NEW.cost IS NULL AND NEW.attempts > NEW.free_attempts)::integer,
            NEW.cost, date_part('epoch', NEW.run_time)
        FROM (
            SELECT NEW.outcome IN
                ('tool_error', 'timeout', 'cancelled', 'interrupted', 'unavailable') AS has_failed
        ) AS call;
        RETURN NULL;
    END $$;


ALTER FUNCTION public.tally_tool_calls() OWNER TO toolq;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: api_keys; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.api_keys (
    id text NOT NULL,
    service text NOT NULL,
    digest bytea NOT NULL,
    is_admin boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone
);


ALTER TABLE public.api_keys OWNER TO toolq;

--
-- Name: blobs; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.blobs (
    digest bytea NOT NULL,
    content bytea NOT NULL
);
ALTER TABLE ONLY public.blobs ALTER COLUMN content SET STORAGE EXTERNAL;


ALTER TABLE public.blobs OWNER TO toolq;

--
-- Name: catalogs; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.catalogs (
    pool text NOT NULL,
    body json NOT NULL,
    publisher uuid NOT NULL,
    published_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.catalogs OWNER TO toolq;

--
-- Name: conversation_items; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.conversation_items (
    conversation_id uuid NOT NULL,
    "position" bigint NOT NULL,
    label text NOT NULL,
    is_listed boolean NOT NULL,
    kind text NOT NULL,
    body text NOT NULL,
    user_id text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.conversation_items OWNER TO toolq;

--
-- Name: conversations; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.conversations (
    id uuid NOT NULL,
    service text NOT NULL,
    metadata json NOT NULL,
    length bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.conversations OWNER TO toolq;

--
-- Name: credentials; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.credentials (
    run_id uuid NOT NULL,
    sealed bytea NOT NULL
);


ALTER TABLE public.credentials OWNER TO toolq;

--
-- Name: events; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.events (
    run_id uuid NOT NULL,
    batch integer NOT NULL,
    body text NOT NULL
);


ALTER TABLE public.events OWNER TO toolq;

--
-- Name: files; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.files (
    id text NOT NULL,
    call_id uuid NOT NULL,
    digest bytea NOT NULL,
    media_type text NOT NULL,
    name text
);


ALTER TABLE public.files OWNER TO toolq;

--
-- Name: installation; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.installation (
    is_the_one boolean DEFAULT true NOT NULL,
    salt bytea NOT NULL,
    time_zone text NOT NULL,
    quotas json NOT NULL,
    CONSTRAINT installation_is_the_one_check CHECK (is_the_one)
);


ALTER TABLE public.installation OWNER TO toolq;

--
-- Name: items; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.items (
    run_id uuid NOT NULL,
    "position" integer NOT NULL,
    kind text NOT NULL,
    body json NOT NULL
);


ALTER TABLE public.items OWNER TO toolq;

--
-- Name: model_calls; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.model_calls (
    run_id uuid NOT NULL,
    round integer NOT NULL,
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
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    latency interval GENERATED ALWAYS AS ((ended_at - started_at)) STORED
);


ALTER TABLE public.model_calls OWNER TO toolq;

--
-- Name: TABLE model_calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON TABLE public.model_calls IS 'A row for each round in which a run asks the model.';


--
-- Name: COLUMN model_calls.run_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.run_id IS 'Its run.';


--
-- Name: COLUMN model_calls.round; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.round IS 'Its place in the run, from 0.';


--
-- Name: COLUMN model_calls.model; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.model IS 'The name that was sent to the server. After a fallback, the last one.';


--
-- Name: COLUMN model_calls.service; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.service IS 'The service whose key made the request.';


--
-- Name: COLUMN model_calls.user_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.user_id IS 'The end user, as the service names them. Null if it named none.';


--
-- Name: COLUMN model_calls.group_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.group_id IS 'The end user''s group. Null if the service named none.';


--
-- Name: COLUMN model_calls.status; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.status IS 'running, completed, failed, cancelled or interrupted.';


--
-- Name: COLUMN model_calls.attempts; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.attempts IS 'Requests sent for it. 0 if a token budget stopped it.';


--
-- Name: COLUMN model_calls.input_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.input_tokens IS 'Tokens read, cached ones too. Null if unknown.';


--
-- Name: COLUMN model_calls.output_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.output_tokens IS 'Tokens written, reasoning too. Null if unknown.';


--
-- Name: COLUMN model_calls.cached_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.cached_tokens IS 'Those of input_tokens that the server had cached.';


--
-- Name: COLUMN model_calls.reasoning_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.reasoning_tokens IS 'Those of output_tokens that went on reasoning.';


--
-- Name: COLUMN model_calls.cost; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.cost IS 'US dollars, at the price of the time. Null if the price or tokens are unknown.';


--
-- Name: COLUMN model_calls.created_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.created_at IS 'When it was planned, which is before the tool calls that lead to it.';


--
-- Name: COLUMN model_calls.started_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.started_at IS 'When its first request was sent. Null if it was cut off.';


--
-- Name: COLUMN model_calls.ended_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.ended_at IS 'Null while it lasts.';


--
-- Name: COLUMN model_calls.latency; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_calls.latency IS 'From started_at to ended_at, with any retries.';


--
-- Name: usage_days; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.usage_days (
    day date NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    service text NOT NULL,
    user_id text NOT NULL,
    group_id text NOT NULL,
    tool_calls integer DEFAULT 0 NOT NULL,
    tool_errors integer DEFAULT 0 NOT NULL,
    refusals integer DEFAULT 0 NOT NULL,
    cache_hits integer DEFAULT 0 NOT NULL,
    model_calls integer DEFAULT 0 NOT NULL,
    model_errors integer DEFAULT 0 NOT NULL,
    uncounted_calls integer DEFAULT 0 NOT NULL,
    unpriced_calls integer DEFAULT 0 NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    reasoning_tokens bigint,
    seconds double precision,
    cost numeric
);


ALTER TABLE public.usage_days OWNER TO toolq;

--
-- Name: usage_news; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.usage_news (
    ended_at timestamp with time zone NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    service text NOT NULL,
    user_id text NOT NULL,
    group_id text NOT NULL,
    pool text NOT NULL,
    outcome text NOT NULL,
    tool_calls integer DEFAULT 0 NOT NULL,
    tool_errors integer DEFAULT 0 NOT NULL,
    refusals integer DEFAULT 0 NOT NULL,
    cache_hits integer DEFAULT 0 NOT NULL,
    model_calls integer DEFAULT 0 NOT NULL,
    model_errors integer DEFAULT 0 NOT NULL,
    uncounted_calls integer DEFAULT 0 NOT NULL,
    unpriced_calls integer DEFAULT 0 NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    reasoning_tokens bigint,
    seconds double precision,
    cost numeric
);


ALTER TABLE public.usage_news OWNER TO toolq;

--
-- Name: model_usage_daily; Type: VIEW; Schema: public; Owner: toolq
--

CREATE VIEW public.model_usage_daily AS
 SELECT usage_days.day,
    usage_days.name AS model,
    usage_days.service,
    NULLIF(usage_days.user_id, ''::text) AS user_id,
    NULLIF(usage_days.group_id, ''::text) AS group_id,
    (usage_days.model_calls)::bigint AS calls,
    (usage_days.model_errors)::bigint AS errors,
    usage_days.input_tokens,
    usage_days.output_tokens,
    usage_days.cached_tokens,
    usage_days.reasoning_tokens,
    (usage_days.uncounted_calls)::bigint AS uncounted_calls,
    usage_days.seconds AS latency_seconds,
    usage_days.cost,
    (usage_days.unpriced_calls)::bigint AS unpriced_calls
   FROM public.usage_days
  WHERE ((usage_days.kind = 'model'::text) AND ((usage_days.day < ( SELECT COALESCE(min(((usage_news.ended_at AT TIME ZONE ( SELECT installation.time_zone
                   FROM public.installation)))::date), 'infinity'::date) AS "coalesce"
           FROM public.usage_news)) IS TRUE))
UNION ALL
 SELECT open.day,
    open.name AS model,
    open.service,
    NULLIF(open.user_id, ''::text) AS user_id,
    NULLIF(open.group_id, ''::text) AS group_id,
    sum(open.model_calls) AS calls,
    sum(open.model_errors) AS errors,
    (sum(open.input_tokens))::bigint AS input_tokens,
    (sum(open.output_tokens))::bigint AS output_tokens,
    (sum(open.cached_tokens))::bigint AS cached_tokens,
    (sum(open.reasoning_tokens))::bigint AS reasoning_tokens,
    sum(open.uncounted_calls) AS uncounted_calls,
    sum(open.seconds) AS latency_seconds,
    sum(open.cost) AS cost,
    sum(open.unpriced_calls) AS unpriced_calls
   FROM ( SELECT usage_days.day,
            usage_days.name,
            usage_days.service,
            usage_days.user_id,
            usage_days.group_id,
            usage_days.model_calls,
            usage_days.model_errors,
            usage_days.input_tokens,
            usage_days.output_tokens,
            usage_days.cached_tokens,
            usage_days.reasoning_tokens,
            usage_days.uncounted_calls,
            usage_days.seconds,
            usage_days.cost,
            usage_days.unpriced_calls
           FROM public.usage_days
          WHERE ((usage_days.kind = 'model'::text) AND ((usage_days.day >= ( SELECT COALESCE(min(((usage_news.ended_at AT TIME ZONE ( SELECT installation.time_zone
                           FROM public.installation)))::date), 'infinity'::date) AS "coalesce"
                   FROM public.usage_news)) AND (usage_days.day <= 'infinity'::date)))
        UNION ALL
         SELECT ((usage_news.ended_at AT TIME ZONE ( SELECT installation.time_zone
                   FROM public.installation)))::date AS timezone,
            usage_news.name,
            usage_news.service,
            usage_news.user_id,
            usage_news.group_id,
            usage_news.model_calls,
            usage_news.model_errors,
            usage_news.input_tokens,
            usage_news.output_tokens,
            usage_news.cached_tokens,
            usage_news.reasoning_tokens,
            usage_news.uncounted_calls,
            usage_news.seconds,
            usage_news.cost,
            usage_news.unpriced_calls
           FROM public.usage_news
          WHERE (usage_news.kind = 'model'::text)) open
  GROUP BY open.day, open.name, open.service, open.user_id, open.group_id;


ALTER VIEW public.model_usage_daily OWNER TO toolq;

--
-- Name: VIEW model_usage_daily; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON VIEW public.model_usage_daily IS 'Model calls that have ended, by day, model and caller. Always current, never pruned.';


--
-- Name: COLUMN model_usage_daily.day; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.day IS 'The day on which the calls ended, in QuotaTimeZone.';


--
-- Name: COLUMN model_usage_daily.model; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.model IS 'The name that was sent to the server. Of one over 256 bytes, 64 characters.';


--
-- Name: COLUMN model_usage_daily.service; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.service IS 'The service whose key made the request.';


--
-- Name: COLUMN model_usage_daily.user_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.user_id IS 'The end user, as the service names them. Null if it named none.';


--
-- Name: COLUMN model_usage_daily.group_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.group_id IS 'The end user''s group. Null if the service named none.';


--
-- Name: COLUMN model_usage_daily.calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.calls IS 'All that were sent, whatever their status.';


--
-- Name: COLUMN model_usage_daily.errors; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.errors IS 'Those that failed, or were cancelled or interrupted.';


--
-- Name: COLUMN model_usage_daily.input_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.input_tokens IS 'Tokens read, cached ones too. Null if unknown.';


--
-- Name: COLUMN model_usage_daily.output_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.output_tokens IS 'Tokens written, reasoning too. Null if unknown.';


--
-- Name: COLUMN model_usage_daily.cached_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.cached_tokens IS 'Those of input_tokens that the server had cached.';


--
-- Name: COLUMN model_usage_daily.reasoning_tokens; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.reasoning_tokens IS 'Those of output_tokens that went on reasoning.';


--
-- Name: COLUMN model_usage_daily.uncounted_calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.uncounted_calls IS 'Calls that are left out of the tokens, since theirs are unknown.';


--
-- Name: COLUMN model_usage_daily.latency_seconds; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.latency_seconds IS 'Their latencies, added up.';


--
-- Name: COLUMN model_usage_daily.cost; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.cost IS 'US dollars, for the calls whose cost is known. Null if none''s is.';


--
-- Name: COLUMN model_usage_daily.unpriced_calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.model_usage_daily.unpriced_calls IS 'Calls that are left out of cost, since theirs is unknown.';


--
-- Name: overrides; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.overrides (
    service text NOT NULL,
    scope text NOT NULL,
    subject text NOT NULL,
    meter text NOT NULL,
    is_block boolean NOT NULL,
    quota bigint,
    expires_at timestamp with time zone
);


ALTER TABLE public.overrides OWNER TO toolq;

--
-- Name: processes; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.processes (
    id uuid NOT NULL,
    name text NOT NULL,
    pool text,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.processes OWNER TO toolq;

--
-- Name: quota_use; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.quota_use (
    key text NOT NULL COLLATE pg_catalog."C",
    used bigint NOT NULL
);


ALTER TABLE public.quota_use OWNER TO toolq;

--
-- Name: quota_usage_today; Type: VIEW; Schema: public; Owner: toolq
--

CREATE VIEW public.quota_usage_today AS
 WITH today AS (
         SELECT ('["'::text || to_char((now() AT TIME ZONE installation.time_zone), 'YYYY-MM-DD'::text)) AS prefix
           FROM public.installation
        ), configured AS (
         SELECT rule.meter,
            rule.scope,
            rule.service,
            rule.quota
           FROM public.installation,
            LATERAL json_to_recordset(installation.quotas) rule(meter text, scope text, service text, quota bigint)
        ), account AS (
         SELECT ((quota_use.key)::json ->> 1) AS meter,
            ((quota_use.key)::json ->> 2) AS scope,
            ((quota_use.key)::json ->> 3) AS service,
            ((quota_use.key)::json ->> 4) AS subject,
            quota_use.used
           FROM public.quota_use
          WHERE ((quota_use.key > ( SELECT today.prefix
                   FROM today)) AND (quota_use.key < ( SELECT (today.prefix || '#'::text)
                   FROM today)))
        )
 SELECT NULLIF(account.meter, '*tokens'::text) AS tool,
    account.scope,
    NULLIF(account.service, ''::text) AS service,
        CASE account.scope
            WHEN 'user'::text THEN NULLIF(account.subject, ''::text)
            ELSE NULL::text
        END AS user_id,
        CASE account.scope
            WHEN 'group'::text THEN account.subject
            ELSE NULL::text
        END AS group_id,
    account.used,
    COALESCE(override.quota, own.quota, usual.quota) AS quota
   FROM (((account
     LEFT JOIN public.overrides override ON ((((override.meter = account.meter) AND (override.scope = account.scope) AND (override.service = account.service) AND (override.subject = account.subject)) AND (NOT override.is_block) AND ((override.expires_at IS NULL) OR (override.expires_at > now())))))
     LEFT JOIN configured own ON (((own.meter = account.meter) AND (own.scope = account.scope) AND (own.service = account.service))))
     LEFT JOIN configured usual ON ((((usual.meter = account.meter) AND (usual.scope = account.scope)) AND (usual.service IS NULL))));


ALTER VIEW public.quota_usage_today OWNER TO toolq;

--
-- Name: VIEW quota_usage_today; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON VIEW public.quota_usage_today IS 'A row for each quota and token budget that has been used today, in QuotaTimeZone.';


--
-- Name: COLUMN quota_usage_today.tool; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.tool IS 'Null for a token budget.';


--
-- Name: COLUMN quota_usage_today.scope; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.scope IS 'Whose it is: everyone, service, user or group.';


--
-- Name: COLUMN quota_usage_today.service; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.service IS 'Null if it is everyone''s.';


--
-- Name: COLUMN quota_usage_today.user_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.user_id IS 'For a user''s. Null there for the one that calls with no user share.';


--
-- Name: COLUMN quota_usage_today.group_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.group_id IS 'For a group''s.';


--
-- Name: COLUMN quota_usage_today.used; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.used IS 'Calls or tokens.';


--
-- Name: COLUMN quota_usage_today.quota; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.quota_usage_today.quota IS 'The limit now, with any override. Null if it has been lifted.';


--
-- Name: revisions; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.revisions (
    topic text NOT NULL,
    number bigint NOT NULL
);


ALTER TABLE public.revisions OWNER TO toolq;

--
-- Name: runs; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.runs (
    id uuid NOT NULL,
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
    traceparent text,
    inputs integer NOT NULL,
    webhook_due_at timestamp with time zone,
    webhook_attempts integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    ended_at timestamp with time zone
);


ALTER TABLE public.runs OWNER TO toolq;

--
-- Name: TABLE runs; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON TABLE public.runs IS 'A row for each chat completion, response and single call.';


--
-- Name: COLUMN runs.id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.id IS 'A version 7 UUID. A response''s id is this after resp_.';


--
-- Name: COLUMN runs.kind; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.kind IS 'chat_completion, response or direct_call.';


--
-- Name: COLUMN runs.service; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.service IS 'The service whose key made the request.';


--
-- Name: COLUMN runs.user_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.user_id IS 'The end user, as the service names them. Null if it named none.';


--
-- Name: COLUMN runs.group_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.group_id IS 'The end user''s group. Null if the service named none.';


--
-- Name: COLUMN runs.status; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.status IS 'queued, running, completed, failed, cancelled or interrupted.';


--
-- Name: COLUMN runs.error_code; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.error_code IS 'Why it failed.';


--
-- Name: COLUMN runs.owner; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.owner IS 'Internal: the orchestrator that drives it.';


--
-- Name: COLUMN runs.epoch; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.epoch IS 'Internal: rises each time that it is taken from its owner.';


--
-- Name: COLUMN runs.background; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.background IS 'Whether it was started with background: true.';


--
-- Name: COLUMN runs.stored; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.stored IS 'False if its content went when it ended.';


--
-- Name: COLUMN runs.conversation_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.conversation_id IS 'The conversation of which it is a turn.';


--
-- Name: COLUMN runs.previous_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.previous_id IS 'The run that previous_response_id named.';


--
-- Name: COLUMN runs.idempotency_key; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.idempotency_key IS 'Internal: a salted digest of its Idempotency-Key.';


--
-- Name: COLUMN runs.request_digest; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.request_digest IS 'Internal: a salted digest of its request, to know a repeat.';


--
-- Name: COLUMN runs.traceparent; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.traceparent IS 'Its span, in the W3C''s form. Null while tracing is off.';


--
-- Name: COLUMN runs.inputs; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.inputs IS 'Internal: how many of its items came with the request.';


--
-- Name: COLUMN runs.webhook_due_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.webhook_due_at IS 'Internal: when its webhook is next sent.';


--
-- Name: COLUMN runs.webhook_attempts; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.webhook_attempts IS 'Internal: how often its webhook has been tried.';


--
-- Name: COLUMN runs.created_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.created_at IS 'When it was accepted.';


--
-- Name: COLUMN runs.ended_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.runs.ended_at IS 'Null while it lasts.';


--
-- Name: services; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.services (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.services OWNER TO toolq;

--
-- Name: states; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.states (
    key text NOT NULL COLLATE pg_catalog."C",
    body json NOT NULL,
    version bigint NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.states OWNER TO toolq;

--
-- Name: tool_calls; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.tool_calls (
    id uuid NOT NULL,
    run_id uuid NOT NULL,
    "position" integer NOT NULL,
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
    not_before timestamp with time zone,
    state_key text,
    cache_key text,
    cached boolean DEFAULT false NOT NULL,
    quota_keys text[],
    retries integer NOT NULL,
    parent_id uuid,
    approval text,
    attempts integer DEFAULT 0 NOT NULL,
    free_attempts integer DEFAULT 0 NOT NULL,
    worker_id uuid,
    worker text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    published_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    queue_time interval GENERATED ALWAYS AS ((started_at - created_at)) STORED,
    run_time interval GENERATED ALWAYS AS ((ended_at - started_at)) STORED,
    price numeric,
    cost numeric GENERATED ALWAYS AS ((price * ((attempts - free_attempts))::numeric)) STORED
);


ALTER TABLE public.tool_calls OWNER TO toolq;

--
-- Name: TABLE tool_calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON TABLE public.tool_calls IS 'A row for each tool call, also one that was refused or answered from the cache.';


--
-- Name: COLUMN tool_calls.id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.id IS 'A version 7 UUID, and its task''s id in Flower.';


--
-- Name: COLUMN tool_calls.run_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.run_id IS 'Its run.';


--
-- Name: COLUMN tool_calls."position"; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls."position" IS 'Internal: its place among its run''s items.';


--
-- Name: COLUMN tool_calls.result_position; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.result_position IS 'Internal: its result''s place.';


--
-- Name: COLUMN tool_calls.tool; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.tool IS 'The tool''s name.';


--
-- Name: COLUMN tool_calls.service; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.service IS 'The service whose key made the request.';


--
-- Name: COLUMN tool_calls.user_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.user_id IS 'The end user, as the service names them. Null if it named none.';


--
-- Name: COLUMN tool_calls.group_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.group_id IS 'The end user''s group. Null if the service named none.';


--
-- Name: COLUMN tool_calls.status; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.status IS 'waiting, queued, running or ended.';


--
-- Name: COLUMN tool_calls.outcome; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.outcome IS 'ok or an error code, once it has ended.';


--
-- Name: COLUMN tool_calls.pool; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.pool IS 'Null for a chain, and for a call that was refused at once.';


--
-- Name: COLUMN tool_calls.timeout; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.timeout IS 'The limit on each attempt.';


--
-- Name: COLUMN tool_calls.idempotent; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.idempotent IS 'Whether it was allowed to run twice.';


--
-- Name: COLUMN tool_calls.max_wait; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.max_wait IS 'Internal: set if it must wait for its turn.';


--
-- Name: COLUMN tool_calls.not_before; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.not_before IS 'Internal: when it last became free to run, or will.';


--
-- Name: COLUMN tool_calls.state_key; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.state_key IS 'Internal: the state that it works on.';


--
-- Name: COLUMN tool_calls.cache_key; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.cache_key IS 'Internal: a salted digest, the same for equal calls.';


--
-- Name: COLUMN tool_calls.cached; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.cached IS 'Whether the cache answered it.';


--
-- Name: COLUMN tool_calls.quota_keys; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.quota_keys IS 'Internal: the quotas that it was charged to.';


--
-- Name: COLUMN tool_calls.retries; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.retries IS 'How many more attempts its policy allowed after a failure.';


--
-- Name: COLUMN tool_calls.parent_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.parent_id IS 'The chain''s call, for one of its steps.';


--
-- Name: COLUMN tool_calls.approval; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.approval IS 'Internal: the approval that it has used up.';


--
-- Name: COLUMN tool_calls.attempts; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.attempts IS 'How often a worker has claimed it.';


--
-- Name: COLUMN tool_calls.free_attempts; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.free_attempts IS 'Those of its attempts that surely cost nothing.';


--
-- Name: COLUMN tool_calls.worker_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.worker_id IS 'Internal: the process that has claimed it.';


--
-- Name: COLUMN tool_calls.worker; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.worker IS 'The worker of its last attempt, by its name in Flower.';


--
-- Name: COLUMN tool_calls.created_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.created_at IS 'When it was asked for.';


--
-- Name: COLUMN tool_calls.published_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.published_at IS 'Internal: when its task was last sent.';


--
-- Name: COLUMN tool_calls.started_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.started_at IS 'When its last attempt was claimed. Null if it never ran.';


--
-- Name: COLUMN tool_calls.ended_at; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.ended_at IS 'Null while it lasts.';


--
-- Name: COLUMN tool_calls.queue_time; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.queue_time IS 'From created_at to started_at, with any wait for a limit or a retry.';


--
-- Name: COLUMN tool_calls.run_time; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.run_time IS 'From started_at to ended_at.';


--
-- Name: COLUMN tool_calls.price; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.price IS 'The tool''s PricePerCall at the time, in US dollars.';


--
-- Name: COLUMN tool_calls.cost; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_calls.cost IS 'The price, for each attempt that wasn''t free. Null if there is no price.';


--
-- Name: tool_usage_daily; Type: VIEW; Schema: public; Owner: toolq
--

CREATE VIEW public.tool_usage_daily AS
 SELECT usage_days.day,
    usage_days.name AS tool,
    usage_days.service,
    NULLIF(usage_days.user_id, ''::text) AS user_id,
    NULLIF(usage_days.group_id, ''::text) AS group_id,
    (usage_days.tool_calls)::bigint AS calls,
    (usage_days.tool_errors)::bigint AS errors,
    (usage_days.refusals)::bigint AS refusals,
    (usage_days.cache_hits)::bigint AS cache_hits,
    usage_days.seconds AS run_seconds,
    usage_days.cost,
    (usage_days.unpriced_calls)::bigint AS unpriced_calls
   FROM public.usage_days
  WHERE ((usage_days.kind = 'tool'::text) AND ((usage_days.day < ( SELECT COALESCE(min(((usage_news.ended_at AT TIME ZONE ( SELECT installation.time_zone
                   FROM public.installation)))::date), 'infinity'::date) AS "coalesce"
           FROM public.usage_news)) IS TRUE))
UNION ALL
 SELECT open.day,
    open.name AS tool,
    open.service,
    NULLIF(open.user_id, ''::text) AS user_id,
    NULLIF(open.group_id, ''::text) AS group_id,
    sum(open.tool_calls) AS calls,
    sum(open.tool_errors) AS errors,
    sum(open.refusals) AS refusals,
    sum(open.cache_hits) AS cache_hits,
    sum(open.seconds) AS run_seconds,
    sum(open.cost) AS cost,
    sum(open.unpriced_calls) AS unpriced_calls
   FROM ( SELECT usage_days.day,
            usage_days.name,
            usage_days.service,
            usage_days.user_id,
            usage_days.group_id,
            usage_days.tool_calls,
            usage_days.tool_errors,
            usage_days.refusals,
            usage_days.cache_hits,
            usage_days.seconds,
            usage_days.cost,
            usage_days.unpriced_calls
           FROM public.usage_days
          WHERE ((usage_days.kind = 'tool'::text) AND ((usage_days.day >= ( SELECT COALESCE(min(((usage_news.ended_at AT TIME ZONE ( SELECT installation.time_zone
                           FROM public.installation)))::date), 'infinity'::date) AS "coalesce"
                   FROM public.usage_news)) AND (usage_days.day <= 'infinity'::date)))
        UNION ALL
         SELECT ((usage_news.ended_at AT TIME ZONE ( SELECT installation.time_zone
                   FROM public.installation)))::date AS timezone,
            usage_news.name,
            usage_news.service,
            usage_news.user_id,
            usage_news.group_id,
            usage_news.tool_calls,
            usage_news.tool_errors,
            usage_news.refusals,
            usage_news.cache_hits,
            usage_news.seconds,
            usage_news.cost,
            usage_news.unpriced_calls
           FROM public.usage_news
          WHERE (usage_news.kind = 'tool'::text)) open
  GROUP BY open.day, open.name, open.service, open.user_id, open.group_id;


ALTER VIEW public.tool_usage_daily OWNER TO toolq;

--
-- Name: VIEW tool_usage_daily; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON VIEW public.tool_usage_daily IS 'Tool calls that have ended, by day, tool and caller. Always current, never pruned.';


--
-- Name: COLUMN tool_usage_daily.day; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.day IS 'The day on which the calls ended, in QuotaTimeZone.';


--
-- Name: COLUMN tool_usage_daily.tool; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.tool IS 'The tool''s name.';


--
-- Name: COLUMN tool_usage_daily.service; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.service IS 'The service whose key made the request.';


--
-- Name: COLUMN tool_usage_daily.user_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.user_id IS 'The end user, as the service names them. Null if it named none.';


--
-- Name: COLUMN tool_usage_daily.group_id; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.group_id IS 'The end user''s group. Null if the service named none.';


--
-- Name: COLUMN tool_usage_daily.calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.calls IS 'All of them, whatever their outcome.';


--
-- Name: COLUMN tool_usage_daily.errors; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.errors IS 'Those that ended tool_error, timeout, cancelled, interrupted or unavailable.';


--
-- Name: COLUMN tool_usage_daily.refusals; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.refusals IS 'Those that ended with any other error code, such as quota_exceeded.';


--
-- Name: COLUMN tool_usage_daily.cache_hits; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.cache_hits IS 'Those that the cache answered.';


--
-- Name: COLUMN tool_usage_daily.run_seconds; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.run_seconds IS 'Their run times, added up.';


--
-- Name: COLUMN tool_usage_daily.cost; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.cost IS 'US dollars, for the calls whose cost is known. Null if none''s is.';


--
-- Name: COLUMN tool_usage_daily.unpriced_calls; Type: COMMENT; Schema: public; Owner: toolq
--

COMMENT ON COLUMN public.tool_usage_daily.unpriced_calls IS 'Calls that are left out of cost, since theirs is unknown.';


--
-- Name: toolq_version; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.toolq_version (
    version_num character varying(32) NOT NULL
);


ALTER TABLE public.toolq_version OWNER TO toolq;

--
-- Name: usage_callers; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.usage_callers (
    day date NOT NULL,
    service text NOT NULL,
    user_id text NOT NULL,
    group_id text NOT NULL,
    tool_calls integer DEFAULT 0 NOT NULL,
    tool_errors integer DEFAULT 0 NOT NULL,
    refusals integer DEFAULT 0 NOT NULL,
    cache_hits integer DEFAULT 0 NOT NULL,
    model_calls integer DEFAULT 0 NOT NULL,
    model_errors integer DEFAULT 0 NOT NULL,
    uncounted_calls integer DEFAULT 0 NOT NULL,
    unpriced_calls integer DEFAULT 0 NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    reasoning_tokens bigint,
    seconds double precision,
    cost numeric
);


ALTER TABLE public.usage_callers OWNER TO toolq;

--
-- Name: usage_durations; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.usage_durations (
    period text NOT NULL,
    start timestamp without time zone NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    pool text NOT NULL,
    outcome text NOT NULL,
    bucket integer NOT NULL,
    calls bigint NOT NULL
);


ALTER TABLE public.usage_durations OWNER TO toolq;

--
-- Name: usage_trends; Type: TABLE; Schema: public; Owner: toolq
--

CREATE TABLE public.usage_trends (
    period text NOT NULL,
    start timestamp without time zone NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    pool text NOT NULL,
    outcome text NOT NULL,
    service text NOT NULL,
    tool_calls bigint DEFAULT 0 NOT NULL,
    tool_errors bigint DEFAULT 0 NOT NULL,
    refusals bigint DEFAULT 0 NOT NULL,
    cache_hits bigint DEFAULT 0 NOT NULL,
    model_calls bigint DEFAULT 0 NOT NULL,
    model_errors bigint DEFAULT 0 NOT NULL,
    uncounted_calls bigint DEFAULT 0 NOT NULL,
    unpriced_calls bigint DEFAULT 0 NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    reasoning_tokens bigint,
    seconds double precision,
    cost numeric
);


ALTER TABLE public.usage_trends OWNER TO toolq;

--
-- Name: kb_chunks; Type: TABLE; Schema: toolq_kb; Owner: toolq_kb
--

CREATE TABLE toolq_kb.kb_chunks (
    id uuid NOT NULL,
    document uuid NOT NULL,
    page integer,
    text text NOT NULL
);


ALTER TABLE toolq_kb.kb_chunks OWNER TO toolq_kb;

--
-- Name: kb_documents; Type: TABLE; Schema: toolq_kb; Owner: toolq_kb
--

CREATE TABLE toolq_kb.kb_documents (
    id uuid NOT NULL,
    collection text NOT NULL,
    source text NOT NULL,
    store text,
    model text,
    chunks integer NOT NULL,
    is_live boolean DEFAULT false NOT NULL,
    added_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE toolq_kb.kb_documents OWNER TO toolq_kb;

--
-- Name: kb_frequencies; Type: TABLE; Schema: toolq_kb; Owner: toolq_kb
--

CREATE TABLE toolq_kb.kb_frequencies (
    collection text NOT NULL,
    term text NOT NULL,
    chunks integer NOT NULL
);


ALTER TABLE toolq_kb.kb_frequencies OWNER TO toolq_kb;

--
-- Name: kb_terms; Type: TABLE; Schema: toolq_kb; Owner: toolq_kb
--

CREATE TABLE toolq_kb.kb_terms (
    chunk uuid NOT NULL,
    collection text NOT NULL,
    counts jsonb NOT NULL
);


ALTER TABLE toolq_kb.kb_terms OWNER TO toolq_kb;

--
-- Data for Name: api_keys; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.api_keys (id, service, digest, is_admin, created_at, revoked_at) FROM stdin;
tq_9d5f0336	shop	\\x15529406c3f8c0400607f420ae79c05f219cd8532e9d91029a738c9ae72f6991	f	2027-01-09 08:00:59.581844+00	\N
tq_1861706d	Shop	\\xb6c6befe9c623208e417d2c74c49c2a0650096d68fe852e2083c6302020ae8a5	f	2027-01-09 08:01:00.502007+00	\N
\.


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.blobs (digest, content) FROM stdin;
\\x492d5ea496056f1a6a6592241032fab764c321596317930b4fa0e1e8bc3b7470	\\x612c620a312c320a
\.


--
-- Data for Name: catalogs; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.catalogs (pool, body, publisher, published_at) FROM stdin;
default	{"pool":"default","entries":[{"name":"add_to_cart","description":"","parameters":{"type":"object","properties":{"item":{"type":"string"}},"required":["item"],"additionalProperties":false},"plugin":"shop.py","version":"42c807273145","home_pool":"default","aliases":[],"settings_schema":null,"is_async":false,"idempotent":false,"timeout":null,"state_name":"add_to_cart","credentials":[]},{"name":"make_file","description":"","parameters":{"type":"object","properties":{},"required":[],"additionalProperties":false},"plugin":"shop.py","version":"42c807273145","home_pool":"default","aliases":[],"settings_schema":null,"is_async":false,"idempotent":false,"timeout":null,"state_name":null,"credentials":[]},{"name":"echo","description":"","parameters":{"type":"object","properties":{"text":{"type":"string"}},"required":["text"],"additionalProperties":false},"plugin":"shop.py","version":"42c807273145","home_pool":"default","aliases":[],"settings_schema":null,"is_async":true,"idempotent":false,"timeout":null,"state_name":null,"credentials":[]},{"name":"ping","description":"","parameters":{"type":"object","properties":{},"required":[],"additionalProperties":false},"plugin":"shop.py","version":"42c807273145","home_pool":"default","aliases":[],"settings_schema":null,"is_async":true,"idempotent":false,"timeout":null,"state_name":null,"credentials":[]},{"name":"tag","description":"","parameters":{"type":"object","properties":{"label":{"type":"string"}},"required":["label"],"additionalProperties":false},"plugin":"shop.py","version":"42c807273145","home_pool":"default","aliases":[],"settings_schema":null,"is_async":true,"idempotent":false,"timeout":null,"state_name":null,"credentials":[]},{"name":"calculator","description":"Calculates an arithmetic expression. Whole numbers are exact; a rounded result says so.\\n\\nIt knows + - * / ^ mod ! %, pi, e and functions such as sqrt, ln, sin, round, max and comb.\\nlog(x) has base 10; write ln(x) or log(x, base) for another. Angles are in radians unless\\nmarked with °, as in sin(30°).","parameters":{"type":"object","properties":{"expression":{"type":"string","description":"One expression with no variables or units, such as \\"(15 * 27) / sqrt(2)\\"."}},"required":["expression"],"additionalProperties":false},"plugin":"calculator","version":"a70ab7f5f1ea","home_pool":"default","aliases":["计算器"],"settings_schema":{"additionalProperties":false,"properties":{"MaxDigits":{"default":10,"maximum":1000,"minimum":1,"title":"Maxdigits","type":"integer"},"AllowFunctions":{"default":true,"title":"Allowfunctions","type":"boolean"},"AllowedFunctions":{"default":["sqrt","cbrt","pow","exp","ln","log","log2","log10","sin","cos","tan","asin","acos","atan","atan2","degrees","radians","sinh","cosh","tanh","abs","floor","ceil","trunc","round","mod","min","max","sum","mean","factorial","comb","perm","gcd","lcm"],"items":{"type":"string"},"title":"Allowedfunctions","type":"array"}},"title":"CalculatorSettings","type":"object"},"is_async":false,"idempotent":true,"timeout":null,"state_name":null,"credentials":[]},{"name":"get_current_time","description":"Gives the current date and time in a time zone, with its UTC offset and the weekday.","parameters":{"type":"object","properties":{"format":{"type":"string","enum":["iso","locale","timestamp","custom"],"default":null,"description":"iso (ISO 8601, the default), locale (for people to read), timestamp (Unix time\\nin milliseconds) or custom (by customFormat)."},"timezone":{"type":"string","default":null,"description":"An IANA name such as Asia/Shanghai, or an offset such as UTC+8. Never an\\nabbreviation such as CST. Leave it out for the local zone."},"customFormat":{"type":"string","default":null,"description":"For the custom format, a pattern such as \\"YYYY-MM-DD HH:mm:ss\\"."}},"required":[],"additionalProperties":false},"plugin":"clock","version":"987245e249a0","home_pool":"default","aliases":["时间"],"settings_schema":{"additionalProperties":false,"properties":{"Timezone":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Timezone"},"Locale":{"default":"en_US","title":"Locale","type":"string"}},"title":"ClockSettings","type":"object"},"is_async":false,"idempotent":true,"timeout":null,"state_name":null,"credentials":[]},{"name":"knowledge_base","description":"Searches this organisation's own documents. Gives the best passages, each with its source.","parameters":{"type":"object","properties":{"query":{"type":"string","maxLength":2000,"description":"A question or a few keywords, best in the language of the documents."}},"required":["query"],"additionalProperties":false},"plugin":"knowledge_base","version":"3f225f489f21","home_pool":"default","aliases":["KnowledgeBase","知识库"],"settings_schema":{"additionalProperties":false,"description":"`ApiKey` and `BaseUrl` are for the embeddings server alone.","properties":{"ApiKey":{"default":"","format":"password","title":"Apikey","type":"string","writeOnly":true},"BaseUrl":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Baseurl"},"Type":{"default":"vector","enum":["vector","keyword"],"title":"Type","type":"string"},"Collection":{"default":"knowledge","pattern":"^[A-Za-z][A-Za-z0-9_-]{0,47}$","title":"Collection","type":"string"},"MaxResults":{"default":5,"maximum":50,"minimum":1,"title":"Maxresults","type":"integer"},"ScoreThreshold":{"anyOf":[{"maximum":1,"minimum":0,"type":"number"},{"type":"null"}],"default":null,"title":"Scorethreshold"},"ChunkBytes":{"anyOf":[{"maximum":8000,"minimum":100,"type":"integer"},{"type":"null"}],"default":null,"title":"Chunkbytes"},"EmbeddingModel":{"default":"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2","minLength":1,"title":"Embeddingmodel","type":"string"},"ModelCache":{"default":"~/.cache/toolq/models","format":"path","title":"Modelcache","type":"string"},"VectorStore":{"default":"pgvector","enum":["pgvector","qdrant","pinecone","milvus"],"title":"Vectorstore","type":"string"},"Endpoint":{"default":"","title":"Endpoint","type":"string"},"StoreApiKey":{"default":"","format":"password","title":"Storeapikey","type":"string","writeOnly":true},"VectorField":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Vectorfield"}},"title":"KnowledgeSettings","type":"object"},"is_async":true,"idempotent":true,"timeout":null,"state_name":null,"credentials":[]}],"errors":[]}	01a2f977-006a-778b-8d02-cfe7145b0e14	2027-01-09 08:00:55.496548+00
\.


--
-- Data for Name: conversation_items; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.conversation_items (conversation_id, "position", label, is_listed, kind, body, user_id, created_at) FROM stdin;
01a2f977-0506-71f1-abc2-c8502351188e	1	01a2f977-05a6-7196-b5ff-6ab4d1125e69	t	message	{"id":"01a2f977-05a6-7196-b5ff-6ab4d1125e69","role":"user","content":"Question 1","extra":{},"opaque":{},"origin":null}		2027-01-09 08:00:56.986849+00
01a2f977-0506-71f1-abc2-c8502351188e	2	01a2f977-0629-715c-9eb1-9e176091f614	t	call	{"id":"01a2f977-0629-715c-9eb1-9e176091f614","call_id":"call_5688ffd4d04331e1","name":"echo","arguments":"{\\"text\\": \\"kept\\"}","opaque":{},"origin":null,"approval":null}		2027-01-09 08:00:56.986849+00
01a2f977-0506-71f1-abc2-c8502351188e	3	01a2f977-062a-771d-ac59-1d2e8291da78	t	call	{"id":"01a2f977-062a-771d-ac59-1d2e8291da78","call_id":"call_7f0a9ac0e1d28e87","name":"make_file","arguments":"{}","opaque":{},"origin":null,"approval":null}		2027-01-09 08:00:56.986849+00
01a2f977-0506-71f1-abc2-c8502351188e	4	01a2f977-0629-715c-9eb1-9e176091f614	f	result	{"content":"kept","is_json":false,"outcome":"ok","files":[],"retry_after":null}		2027-01-09 08:00:56.986849+00
01a2f977-0506-71f1-abc2-c8502351188e	5	01a2f977-062a-771d-ac59-1d2e8291da78	f	result	{"content":"{\\"file_id\\":\\"file-7270ef2aaa2c4cfdb97003217271ac65\\",\\"media_type\\":\\"text/csv\\",\\"name\\":\\"table.csv\\"}","is_json":true,"outcome":"ok","files":[{"id":"file-7270ef2aaa2c4cfdb97003217271ac65","media_type":"text/csv","name":"table.csv","size":8}],"retry_after":null}		2027-01-09 08:00:56.986849+00
01a2f977-0506-71f1-abc2-c8502351188e	6	01a2f977-0695-7285-a5ce-73feb3610376	t	message	{"id":"01a2f977-0695-7285-a5ce-73feb3610376","role":"assistant","content":"Done.","extra":{},"opaque":{},"origin":null}		2027-01-09 08:00:56.986849+00
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.conversations (id, service, metadata, length, created_at) FROM stdin;
01a2f977-0506-71f1-abc2-c8502351188e	default	{"topic":"茶"}	6	2027-01-09 08:00:56.583776+00
\.


--
-- Data for Name: credentials; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.credentials (run_id, sealed) FROM stdin;
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.events (run_id, batch, body) FROM stdin;
01a2f977-0796-7660-8b44-2d59dba4454a	1	[["began",{}]]
01a2f977-0796-7660-8b44-2d59dba4454a	2	[["call_began",{"call":{"id":"01a2f977-079e-757e-8a93-bac2e8baf50c","call_id":"call_23e21baf2aec8415","name":"echo","arguments":"{\\"text\\": \\"a\\"}","opaque":{},"origin":null,"approval":null}}]]
01a2f977-0796-7660-8b44-2d59dba4454a	3	[["call_ended",{"call":{"id":"01a2f977-079e-757e-8a93-bac2e8baf50c","call_id":"call_23e21baf2aec8415","name":"echo","arguments":"{\\"text\\": \\"a\\"}","opaque":{},"origin":null,"approval":null},"result":{"content":"a","is_json":false,"outcome":"ok","files":[],"retry_after":null}}]]
01a2f977-0796-7660-8b44-2d59dba4454a	4	[["spoke",{"id":"01a2f977-07bf-73c2-a478-7be9d901b56f","text":"Done.","logprobs":[]}]]
01a2f977-147e-75ba-9c60-92b33cc02b36	1	[["began",{}]]
01a2f977-147e-75ba-9c60-92b33cc02b36	2	[["call_began",{"call":{"id":"01a2f977-1486-722e-a74c-59c322eaf4d9","call_id":"call_7b0308aa7d294fcf","name":"echo","arguments":"{\\"text\\": \\"first\\"}","opaque":{},"origin":null,"approval":null}}]]
01a2f977-147e-75ba-9c60-92b33cc02b36	3	[["call_ended",{"call":{"id":"01a2f977-1486-722e-a74c-59c322eaf4d9","call_id":"call_7b0308aa7d294fcf","name":"echo","arguments":"{\\"text\\": \\"first\\"}","opaque":{},"origin":null,"approval":null},"result":{"content":"first","is_json":false,"outcome":"ok","files":[],"retry_after":null}}]]
\.


--
-- Data for Name: files; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.files (id, call_id, digest, media_type, name) FROM stdin;
file-7270ef2aaa2c4cfdb97003217271ac65	01a2f977-062a-771d-ac59-1d2e8291da78	\\x492d5ea496056f1a6a6592241032fab764c321596317930b4fa0e1e8bc3b7470	text/csv	table.csv
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.installation (is_the_one, salt, time_zone, quotas) FROM stdin;
t	\\xfd157c3b6b2e48fda521915713960522	Etc/GMT-4	[{"meter":"ping","scope":"user","service":null,"quota":2}]
\.


--
-- Data for Name: items; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.items (run_id, "position", kind, body) FROM stdin;
01a2f977-05a9-70d4-869a-44a92f994a79	0	terms	{"caller":{"service":"default","user":null,"group":null,"conversation":"conv_01a2f977-0506-71f1-abc2-c8502351188e","has_admin_key":true,"can_approve":true},"model":"scripted","model_name":"scripted","sole_call":null,"instructions":"Be brief.","parameters":{},"functions":[],"scope":{"only":null,"most_calls":null,"needing_approval":[]},"stream":false,"may_trim":true,"echo":{"conversation":{"id":"conv_01a2f977-0506-71f1-abc2-c8502351188e"}}}
01a2f977-05a9-70d4-869a-44a92f994a79	1	message	{"id":"01a2f977-05a6-7196-b5ff-6ab4d1125e69","role":"user","content":"Question 1","extra":{},"opaque":{},"origin":null}
01a2f977-05a9-70d4-869a-44a92f994a79	3	call	{"id":"01a2f977-062a-771d-ac59-1d2e8291da78","call_id":"call_7f0a9ac0e1d28e87","name":"make_file","arguments":"{}","opaque":{},"origin":null,"approval":null}
01a2f977-05a9-70d4-869a-44a92f994a79	2	call	{"id":"01a2f977-0629-715c-9eb1-9e176091f614","call_id":"call_5688ffd4d04331e1","name":"echo","arguments":"{\\"text\\": \\"kept\\"}","opaque":{},"origin":null,"approval":null}
01a2f977-05a9-70d4-869a-44a92f994a79	4	result	{"content":"kept","is_json":false,"outcome":"ok","files":[],"retry_after":null}
01a2f977-05a9-70d4-869a-44a92f994a79	5	result	{"content":"{\\"file_id\\":\\"file-7270ef2aaa2c4cfdb97003217271ac65\\",\\"media_type\\":\\"text/csv\\",\\"name\\":\\"table.csv\\"}","is_json":true,"outcome":"ok","files":[{"id":"file-7270ef2aaa2c4cfdb97003217271ac65","media_type":"text/csv","name":"table.csv","size":8}],"retry_after":null}
01a2f977-05a9-70d4-869a-44a92f994a79	6	message	{"id":"01a2f977-0695-7285-a5ce-73feb3610376","role":"assistant","content":"Done.","extra":{},"opaque":{},"origin":null}
01a2f977-0796-7660-8b44-2d59dba4454a	0	terms	{"caller":{"service":"default","user":null,"group":null,"conversation":null,"has_admin_key":true,"can_approve":true},"model":"scripted","model_name":"scripted","sole_call":null,"instructions":null,"parameters":{},"functions":[],"scope":{"only":null,"most_calls":null,"needing_approval":[]},"stream":true,"may_trim":true,"echo":{"background":true}}
01a2f977-0796-7660-8b44-2d59dba4454a	1	message	{"id":"01a2f977-0795-77bb-b81f-259cca918e4a","role":"user","content":"Question 2","extra":{},"opaque":{},"origin":null}
01a2f977-0796-7660-8b44-2d59dba4454a	2	call	{"id":"01a2f977-079e-757e-8a93-bac2e8baf50c","call_id":"call_23e21baf2aec8415","name":"echo","arguments":"{\\"text\\": \\"a\\"}","opaque":{},"origin":null,"approval":null}
01a2f977-0796-7660-8b44-2d59dba4454a	3	result	{"content":"a","is_json":false,"outcome":"ok","files":[],"retry_after":null}
01a2f977-0796-7660-8b44-2d59dba4454a	4	message	{"id":"01a2f977-07bf-73c2-a478-7be9d901b56f","role":"assistant","content":"Done.","extra":{},"opaque":{},"origin":null}
01a2f977-07e1-75d9-a7d7-d445ba0ebe2b	0	terms	{"caller":{"service":"default","user":null,"group":null,"conversation":null,"has_admin_key":true,"can_approve":true},"model":"scripted","model_name":"scripted","sole_call":null,"instructions":null,"parameters":{},"functions":[],"scope":{"only":null,"most_calls":null,"needing_approval":[]},"stream":false,"may_trim":true,"echo":{}}
01a2f977-07e1-75d9-a7d7-d445ba0ebe2b	1	message	{"id":"01a2f977-07e1-75d9-a7d7-d444b3e97d89","role":"user","content":"Paused","extra":{},"opaque":{},"origin":null}
01a2f977-07e1-75d9-a7d7-d445ba0ebe2b	2	handover	{"id":"01a2f97707e175d9a7d7d445ba0ebe2b000","ref":"mcpr_01a2f97707e175d9a7d7d445ba0ebe2b000","call":{"id":"","call_id":"call_a1cfec540aea688b","name":"tag","arguments":"{\\"label\\": \\"x\\"}","opaque":{},"origin":null,"approval":null},"needs_approval":true}
01a2f977-07ed-70bb-8f98-ea601b7b2744	0	terms	{"caller":{"service":"default","user":null,"group":null,"conversation":null,"has_admin_key":true,"can_approve":true},"model":"scripted","model_name":"scripted","sole_call":null,"instructions":null,"parameters":{},"functions":[],"scope":{"only":null,"most_calls":null,"needing_approval":[]},"stream":false,"may_trim":true,"echo":{}}
01a2f977-07ed-70bb-8f98-ea601b7b2744	1	message	{"id":"01a2f977-07ec-759e-8150-3c1d5a4f39f4","role":"user","content":"Keyed","extra":{},"opaque":{},"origin":null}
01a2f977-07ed-70bb-8f98-ea601b7b2744	2	message	{"id":"01a2f977-07ef-7418-aba4-40e878cf1711","role":"assistant","content":"Done.","extra":{},"opaque":{},"origin":null}
01a2f977-07f6-7136-84ee-da843a9cc255	0	terms	{"caller":{"service":"default","user":"ann","group":null,"conversation":null,"has_admin_key":true,"can_approve":true},"model":"scripted","model_name":"scripted","sole_call":null,"instructions":null,"parameters":{"user":"ann"},"functions":[],"scope":{"only":null,"most_calls":null,"needing_approval":[]},"stream":false,"may_trim":true,"echo":{"user":"ann"}}
01a2f977-07f6-7136-84ee-da843a9cc255	1	message	{"id":"01a2f977-07f6-7136-84ee-da830a57314f","role":"user","content":"Question 5","extra":{},"opaque":{},"origin":null}
01a2f977-07f6-7136-84ee-da843a9cc255	4	call	{"id":"01a2f977-07fa-72aa-8622-4f49a30a5b94","call_id":"call_e765e837f76f0c42","name":"ping","arguments":"{}","opaque":{},"origin":null,"approval":null}
01a2f977-07f6-7136-84ee-da843a9cc255	3	call	{"id":"01a2f977-07fa-72aa-8622-4f481d025545","call_id":"call_9afce1bea3e5f59d","name":"ping","arguments":"{}","opaque":{},"origin":null,"approval":null}
01a2f977-07f6-7136-84ee-da843a9cc255	2	call	{"id":"01a2f977-07fa-72aa-8622-4f475ce7b35a","call_id":"call_95061d78df9eef05","name":"add_to_cart","arguments":"{\\"item\\": \\"tea\\"}","opaque":{},"origin":null,"approval":null}
01a2f977-07f6-7136-84ee-da843a9cc255	5	result	{"content":"[\\"tea\\"]","is_json":true,"outcome":"ok","files":[],"retry_after":null}
01a2f977-07f6-7136-84ee-da843a9cc255	6	result	{"content":"pong","is_json":false,"outcome":"ok","files":[],"retry_after":null}
01a2f977-07f6-7136-84ee-da843a9cc255	7	result	{"content":"pong","is_json":false,"outcome":"ok","files":[],"retry_after":null}
01a2f977-07f6-7136-84ee-da843a9cc255	8	message	{"id":"01a2f977-080e-7559-a06d-e5eb2e7261b4","role":"assistant","content":"Done.","extra":{},"opaque":{},"origin":null}
01a2f977-147e-75ba-9c60-92b33cc02b36	0	terms	{"caller":{"service":"default","user":null,"group":null,"conversation":null,"has_admin_key":true,"can_approve":true},"model":"scripted","model_name":"scripted","sole_call":null,"instructions":null,"parameters":{},"functions":[],"scope":{"only":null,"most_calls":null,"needing_approval":[]},"stream":true,"may_trim":true,"echo":{"background":true}}
01a2f977-147e-75ba-9c60-92b33cc02b36	1	message	{"id":"01a2f977-147e-75ba-9c60-92b27e4c40e0","role":"user","content":"Unfinished","extra":{},"opaque":{},"origin":null}
01a2f977-147e-75ba-9c60-92b33cc02b36	2	call	{"id":"01a2f977-1486-722e-a74c-59c322eaf4d9","call_id":"call_7b0308aa7d294fcf","name":"echo","arguments":"{\\"text\\": \\"first\\"}","opaque":{},"origin":null,"approval":null}
01a2f977-147e-75ba-9c60-92b33cc02b36	3	result	{"content":"first","is_json":false,"outcome":"ok","files":[],"retry_after":null}
\.


--
-- Data for Name: model_calls; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.model_calls (run_id, round, model, service, user_id, group_id, status, attempts, input_tokens, output_tokens, cached_tokens, reasoning_tokens, cost, created_at, started_at, ended_at) FROM stdin;
01a2f977-05a9-70d4-869a-44a92f994a79	0	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:56.769273+00	2027-01-09 08:00:56.773115+00	2027-01-09 08:00:56.872475+00
01a2f977-05a9-70d4-869a-44a92f994a79	1	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:56.875738+00	2027-01-09 08:00:56.982098+00	2027-01-09 08:00:56.985761+00
01a2f977-0796-7660-8b44-2d59dba4454a	0	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:57.239183+00	2027-01-09 08:00:57.241749+00	2027-01-09 08:00:57.246024+00
01a2f977-0796-7660-8b44-2d59dba4454a	1	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:57.251444+00	2027-01-09 08:00:57.280041+00	2027-01-09 08:00:57.294291+00
01a2f977-07e1-75d9-a7d7-d445ba0ebe2b	0	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:57.313599+00	2027-01-09 08:00:57.314959+00	2027-01-09 08:00:57.3167+00
01a2f977-07ed-70bb-8f98-ea601b7b2744	0	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:57.326072+00	2027-01-09 08:00:57.327753+00	2027-01-09 08:00:57.329557+00
01a2f977-07f6-7136-84ee-da843a9cc255	0	scripted	default	ann	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:57.335277+00	2027-01-09 08:00:57.336427+00	2027-01-09 08:00:57.338272+00
01a2f977-07f6-7136-84ee-da843a9cc255	1	scripted	default	ann	\N	completed	1	100	10	0	0	\N	2027-01-09 08:00:57.339227+00	2027-01-09 08:00:57.35811+00	2027-01-09 08:00:57.360166+00
01a2f977-147e-75ba-9c60-92b33cc02b36	1	scripted	default	\N	\N	running	1	\N	\N	\N	\N	\N	2027-01-09 08:01:00.55125+00	\N	\N
01a2f977-147e-75ba-9c60-92b33cc02b36	0	scripted	default	\N	\N	completed	1	100	10	0	0	\N	2027-01-09 08:01:00.543167+00	2027-01-09 08:01:00.546714+00	2027-01-09 08:01:00.550389+00
\.


--
-- Data for Name: overrides; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.overrides (service, scope, subject, meter, is_block, quota, expires_at) FROM stdin;
default	user	spammer	*	t	\N	\N
\.


--
-- Data for Name: processes; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.processes (id, name, pool, started_at, heartbeat_at) FROM stdin;
01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	default	2027-01-09 08:00:55.487125+00	2027-01-09 08:01:00.459505+00
01a2f977-0252-7484-a799-7845068250ea	orchestrator-5967@localhost	\N	2027-01-09 08:00:55.947889+00	2027-01-09 08:01:00.461071+00
\.


--
-- Data for Name: quota_use; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.quota_use (key, used) FROM stdin;
["2027-01-09","ping","user","default","ann"]	2
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.revisions (topic, number) FROM stdin;
overrides	1
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.runs (id, kind, service, user_id, group_id, status, error_code, owner, epoch, background, stored, conversation_id, previous_id, idempotency_key, request_digest, traceparent, inputs, webhook_due_at, webhook_attempts, created_at, ended_at) FROM stdin;
01a2f977-05a9-70d4-869a-44a92f994a79	response	default	\N	\N	completed	\N	01a2f977-0252-7484-a799-7845068250ea	1	f	t	01a2f977-0506-71f1-abc2-c8502351188e	\N	\N	79445572668d1eabd171b73d7fa29bf7	\N	1	\N	0	2027-01-09 08:00:56.757023+00	2027-01-09 08:00:56.986849+00
01a2f977-0796-7660-8b44-2d59dba4454a	response	default	\N	\N	completed	\N	01a2f977-0252-7484-a799-7845068250ea	1	t	t	\N	\N	\N	6538f3a53ffebb0f3312f4405d42741c	\N	1	\N	0	2027-01-09 08:00:57.239183+00	2027-01-09 08:00:57.296905+00
01a2f977-07e1-75d9-a7d7-d445ba0ebe2b	response	default	\N	\N	completed	\N	01a2f977-0252-7484-a799-7845068250ea	1	f	t	\N	\N	\N	0a82bf4921dd9ea94f06b48e9f69d9df	\N	1	\N	0	2027-01-09 08:00:57.313599+00	2027-01-09 08:00:57.319+00
01a2f977-07ed-70bb-8f98-ea601b7b2744	response	default	\N	\N	completed	\N	01a2f977-0252-7484-a799-7845068250ea	1	f	t	\N	\N	71be8695d9121ec93a65db27fce6f035	74d3d18f0c2a9431e60749bfe2570614	\N	1	\N	0	2027-01-09 08:00:57.326072+00	2027-01-09 08:00:57.329907+00
01a2f977-07f6-7136-84ee-da843a9cc255	response	default	ann	\N	completed	\N	01a2f977-0252-7484-a799-7845068250ea	1	f	t	\N	\N	\N	e3fc329da9a8391e3f0b0a11860b6d38	\N	1	\N	0	2027-01-09 08:00:57.335277+00	2027-01-09 08:00:57.360515+00
01a2f977-147e-75ba-9c60-92b33cc02b36	response	default	\N	\N	running	\N	01a2f977-0252-7484-a799-7845068250ea	1	t	t	\N	\N	\N	9184e29a44c71eb259da869281451ebc	\N	1	\N	0	2027-01-09 08:01:00.543167+00	\N
\.


--
-- Data for Name: services; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.services (name, created_at) FROM stdin;
shop	2027-01-09 08:00:59.581844+00
Shop	2027-01-09 08:01:00.502007+00
\.


--
-- Data for Name: states; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.states (key, body, version, updated_at) FROM stdin;
["default","add_to_cart","user","ann"]	{"state":{"items":["tea"]},"meta_state":{}}	1	2027-01-09 08:00:57.352977+00
\.


--
-- Data for Name: tool_calls; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.tool_calls (id, run_id, "position", result_position, tool, service, user_id, group_id, status, outcome, pool, timeout, idempotent, max_wait, not_before, state_key, cache_key, cached, quota_keys, retries, parent_id, approval, attempts, free_attempts, worker_id, worker, created_at, published_at, started_at, ended_at, price) FROM stdin;
01a2f977-0629-715c-9eb1-9e176091f614	01a2f977-05a9-70d4-869a-44a92f994a79	2	4	echo	default	\N	\N	ended	ok	default	00:00:30	f	\N	\N	\N	\N	f	\N	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:00:56.875738+00	2027-01-09 08:00:56.875738+00	2027-01-09 08:00:56.924845+00	2027-01-09 08:00:56.940986+00	\N
01a2f977-062a-771d-ac59-1d2e8291da78	01a2f977-05a9-70d4-869a-44a92f994a79	3	5	make_file	default	\N	\N	ended	ok	default	00:00:30	f	\N	\N	\N	\N	f	\N	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:00:56.875738+00	2027-01-09 08:00:56.875738+00	2027-01-09 08:00:56.928991+00	2027-01-09 08:00:56.944433+00	\N
01a2f977-079e-757e-8a93-bac2e8baf50c	01a2f977-0796-7660-8b44-2d59dba4454a	2	3	echo	default	\N	\N	ended	ok	default	00:00:30	f	\N	\N	\N	\N	f	\N	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:00:57.251444+00	2027-01-09 08:00:57.251444+00	2027-01-09 08:00:57.263288+00	2027-01-09 08:00:57.27033+00	\N
01a2f977-07fa-72aa-8622-4f475ce7b35a	01a2f977-07f6-7136-84ee-da843a9cc255	2	5	add_to_cart	default	ann	\N	ended	ok	default	00:00:30	f	00:10:00	2027-01-09 08:00:57.347124+00	["default","add_to_cart","user","ann"]	\N	f	\N	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:00:57.339227+00	2027-01-09 08:00:57.347124+00	2027-01-09 08:00:57.350172+00	2027-01-09 08:00:57.352977+00	\N
01a2f977-07fa-72aa-8622-4f481d025545	01a2f977-07f6-7136-84ee-da843a9cc255	3	6	ping	default	ann	\N	ended	ok	default	00:00:30	f	00:00:30	2027-01-09 08:00:57.347124+00	\N	\N	f	{"[\\"2027-01-09\\",\\"ping\\",\\"user\\",\\"default\\",\\"ann\\"]"}	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:00:57.339227+00	2027-01-09 08:00:57.347124+00	2027-01-09 08:00:57.350172+00	2027-01-09 08:00:57.355088+00	0.5
01a2f977-07fa-72aa-8622-4f49a30a5b94	01a2f977-07f6-7136-84ee-da843a9cc255	4	7	ping	default	ann	\N	ended	ok	default	00:00:30	f	00:00:30	2027-01-09 08:00:57.347124+00	\N	\N	f	{"[\\"2027-01-09\\",\\"ping\\",\\"user\\",\\"default\\",\\"ann\\"]"}	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:00:57.339227+00	2027-01-09 08:00:57.347124+00	2027-01-09 08:00:57.350172+00	2027-01-09 08:00:57.355088+00	0.5
01a2f977-1486-722e-a74c-59c322eaf4d9	01a2f977-147e-75ba-9c60-92b33cc02b36	2	3	echo	default	\N	\N	ended	ok	default	00:00:30	f	\N	\N	\N	\N	f	\N	0	\N	\N	1	0	01a2f977-006a-778b-8d02-cfe7145b0e14	default-5954@localhost	2027-01-09 08:01:00.55125+00	2027-01-09 08:01:00.55125+00	2027-01-09 08:01:00.55848+00	2027-01-09 08:01:00.561041+00	\N
\.


--
-- Data for Name: toolq_version; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.toolq_version (version_num) FROM stdin;
0004
\.


--
-- Data for Name: usage_callers; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.usage_callers (day, service, user_id, group_id, tool_calls, tool_errors, refusals, cache_hits, model_calls, model_errors, uncounted_calls, unpriced_calls, input_tokens, output_tokens, cached_tokens, reasoning_tokens, seconds, cost) FROM stdin;
2027-01-09	default			3	0	0	0	6	0	0	9	600	60	0	0	0.16371800000000003	\N
2027-01-09	default	ann		3	0	0	0	2	0	0	3	200	20	0	0	0.016538	1.0
\.


--
-- Data for Name: usage_days; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.usage_days (day, kind, name, service, user_id, group_id, tool_calls, tool_errors, refusals, cache_hits, model_calls, model_errors, uncounted_calls, unpriced_calls, input_tokens, output_tokens, cached_tokens, reasoning_tokens, seconds, cost) FROM stdin;
2027-01-09	model	scripted	default			0	0	0	0	6	0	0	6	600	60	0	0	0.125093	\N
2027-01-09	tool	echo	default			2	0	0	0	0	0	0	2	\N	\N	\N	\N	0.023183	\N
2027-01-09	tool	make_file	default			1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.015442	\N
2027-01-09	tool	add_to_cart	default	ann		1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.002805	\N
2027-01-09	model	scripted	default	ann		0	0	0	0	2	0	0	2	200	20	0	0	0.003901	\N
2027-01-09	tool	ping	default	ann		2	0	0	0	0	0	0	0	\N	\N	\N	\N	0.009832	1.0
\.


--
-- Data for Name: usage_durations; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.usage_durations (period, start, kind, name, pool, outcome, bucket, calls) FROM stdin;
day	2027-01-09 00:00:00	tool	echo	default	ok	6	1
day	2027-01-09 00:00:00	model	scripted		completed	7	1
ever	1970-01-01 00:00:00	tool	ping	default	ok	4	2
hour	2027-01-09 12:00:00	model	scripted		completed	4	2
day	2027-01-09 00:00:00	tool	make_file	default	ok	8	1
day	2027-01-09 00:00:00	model	scripted		completed	3	1
hour	2027-01-09 12:00:00	tool	echo	default	ok	8	1
ever	1970-01-01 00:00:00	model	scripted		completed	3	1
ever	1970-01-01 00:00:00	model	scripted		completed	4	2
hour	2027-01-09 12:00:00	tool	echo	default	ok	6	1
hour	2027-01-09 12:00:00	model	scripted		completed	3	1
hour	2027-01-09 12:00:00	model	scripted		completed	12	1
day	2027-01-09 00:00:00	model	scripted		completed	2	3
day	2027-01-09 00:00:00	tool	add_to_cart	default	ok	3	1
hour	2027-01-09 12:00:00	model	scripted		completed	2	3
hour	2027-01-09 12:00:00	tool	add_to_cart	default	ok	3	1
ever	1970-01-01 00:00:00	model	scripted		completed	7	1
day	2027-01-09 00:00:00	model	scripted		completed	4	2
day	2027-01-09 00:00:00	tool	echo	default	ok	8	1
ever	1970-01-01 00:00:00	tool	echo	default	ok	8	1
ever	1970-01-01 00:00:00	model	scripted		completed	12	1
hour	2027-01-09 12:00:00	tool	make_file	default	ok	8	1
ever	1970-01-01 00:00:00	model	scripted		completed	2	3
ever	1970-01-01 00:00:00	tool	make_file	default	ok	8	1
ever	1970-01-01 00:00:00	tool	echo	default	ok	6	1
hour	2027-01-09 12:00:00	tool	ping	default	ok	4	2
hour	2027-01-09 12:00:00	model	scripted		completed	7	1
day	2027-01-09 00:00:00	tool	ping	default	ok	4	2
day	2027-01-09 00:00:00	model	scripted		completed	12	1
ever	1970-01-01 00:00:00	tool	add_to_cart	default	ok	3	1
\.


--
-- Data for Name: usage_news; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.usage_news (ended_at, kind, name, service, user_id, group_id, pool, outcome, tool_calls, tool_errors, refusals, cache_hits, model_calls, model_errors, uncounted_calls, unpriced_calls, input_tokens, output_tokens, cached_tokens, reasoning_tokens, seconds, cost) FROM stdin;
2027-01-09 08:01:00.550389+00	model	scripted	default				completed	0	0	0	0	1	0	0	1	100	10	0	0	0.003675	\N
2027-01-09 08:01:00.561041+00	tool	echo	default			default	ok	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.002561	\N
\.


--
-- Data for Name: usage_trends; Type: TABLE DATA; Schema: public; Owner: toolq
--

COPY public.usage_trends (period, start, kind, name, pool, outcome, service, tool_calls, tool_errors, refusals, cache_hits, model_calls, model_errors, uncounted_calls, unpriced_calls, input_tokens, output_tokens, cached_tokens, reasoning_tokens, seconds, cost) FROM stdin;
ever	1970-01-01 00:00:00	tool	ping	default	ok	default	2	0	0	0	0	0	0	0	\N	\N	\N	\N	0.009832	1.0
ever	1970-01-01 00:00:00	tool	add_to_cart	default	ok	default	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.002805	\N
day	2027-01-09 00:00:00	tool	make_file	default	ok	default	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.015442	\N
hour	2027-01-09 12:00:00	tool	ping	default	ok	default	2	0	0	0	0	0	0	0	\N	\N	\N	\N	0.009832	1.0
day	2027-01-09 00:00:00	model	scripted		completed	default	0	0	0	0	8	0	0	8	800	80	0	0	0.128994	\N
hour	2027-01-09 12:00:00	model	scripted		completed	default	0	0	0	0	8	0	0	8	800	80	0	0	0.128994	\N
hour	2027-01-09 12:00:00	tool	make_file	default	ok	default	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.015442	\N
day	2027-01-09 00:00:00	tool	ping	default	ok	default	2	0	0	0	0	0	0	0	\N	\N	\N	\N	0.009832	1.0
day	2027-01-09 00:00:00	tool	add_to_cart	default	ok	default	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.002805	\N
ever	1970-01-01 00:00:00	tool	make_file	default	ok	default	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.015442	\N
ever	1970-01-01 00:00:00	model	scripted		completed	default	0	0	0	0	8	0	0	8	800	80	0	0	0.128994	\N
hour	2027-01-09 12:00:00	tool	echo	default	ok	default	2	0	0	0	0	0	0	2	\N	\N	\N	\N	0.023183	\N
day	2027-01-09 00:00:00	tool	echo	default	ok	default	2	0	0	0	0	0	0	2	\N	\N	\N	\N	0.023183	\N
hour	2027-01-09 12:00:00	tool	add_to_cart	default	ok	default	1	0	0	0	0	0	0	1	\N	\N	\N	\N	0.002805	\N
ever	1970-01-01 00:00:00	tool	echo	default	ok	default	2	0	0	0	0	0	0	2	\N	\N	\N	\N	0.023183	\N
\.


--
-- Data for Name: kb_chunks; Type: TABLE DATA; Schema: toolq_kb; Owner: toolq_kb
--

COPY toolq_kb.kb_chunks (id, document, page, text) FROM stdin;
d15ac6e5-4a5d-42de-9db4-f8fcc2f0f20b	0e7db078-e98f-4a0f-be12-4b81b445c9b3	\N	# Returns\n\nTeapots go back within 30 days.
\.


--
-- Data for Name: kb_documents; Type: TABLE DATA; Schema: toolq_kb; Owner: toolq_kb
--

COPY toolq_kb.kb_documents (id, collection, source, store, model, chunks, is_live, added_at) FROM stdin;
0e7db078-e98f-4a0f-be12-4b81b445c9b3	knowledge	manual.md	\N	\N	1	t	2027-01-09 08:00:58.672205+00
\.


--
-- Data for Name: kb_frequencies; Type: TABLE DATA; Schema: toolq_kb; Owner: toolq_kb
--

COPY toolq_kb.kb_frequencies (collection, term, chunks) FROM stdin;
knowledge	within	1
knowledge	return	1
knowledge	back	1
knowledge	30	1
knowledge	go	1
knowledge	teapot	1
knowledge	day	1
\.


--
-- Data for Name: kb_terms; Type: TABLE DATA; Schema: toolq_kb; Owner: toolq_kb
--

COPY toolq_kb.kb_terms (chunk, collection, counts) FROM stdin;
d15ac6e5-4a5d-42de-9db4-f8fcc2f0f20b	knowledge	{"30": 1, "go": 1, "day": 1, "back": 1, "return": 1, "teapot": 1, "within": 1}
\.


--
-- Name: api_keys api_keys_digest_key; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);


--
-- Name: api_keys api_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (digest);


--
-- Name: catalogs catalogs_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.catalogs
    ADD CONSTRAINT catalogs_pkey PRIMARY KEY (pool);


--
-- Name: conversation_items conversation_items_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.conversation_items
    ADD CONSTRAINT conversation_items_pkey PRIMARY KEY (conversation_id, "position");


--
-- Name: conversations conversations_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (id);


--
-- Name: credentials credentials_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (run_id);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (run_id, batch);


--
-- Name: files files_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);


--
-- Name: installation installation_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (is_the_one);


--
-- Name: items items_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (run_id, "position");


--
-- Name: model_calls model_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.model_calls
    ADD CONSTRAINT model_calls_pkey PRIMARY KEY (run_id, round);


--
-- Name: overrides overrides_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.overrides
    ADD CONSTRAINT overrides_pkey PRIMARY KEY (service, scope, subject, meter, is_block);


--
-- Name: processes processes_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (id);


--
-- Name: quota_use quota_use_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.quota_use
    ADD CONSTRAINT quota_use_pkey PRIMARY KEY (key);


--
-- Name: revisions revisions_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (topic);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


--
-- Name: services services_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.services
    ADD CONSTRAINT services_pkey PRIMARY KEY (name);


--
-- Name: states states_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.states
    ADD CONSTRAINT states_pkey PRIMARY KEY (key);


--
-- Name: tool_calls tool_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.tool_calls
    ADD CONSTRAINT tool_calls_pkey PRIMARY KEY (id);


--
-- Name: toolq_version toolq_version_pkc; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.toolq_version
    ADD CONSTRAINT toolq_version_pkc PRIMARY KEY (version_num);


--
-- Name: usage_callers usage_callers_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.usage_callers
    ADD CONSTRAINT usage_callers_pkey PRIMARY KEY (day, service, user_id, group_id);


--
-- Name: usage_days usage_days_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.usage_days
    ADD CONSTRAINT usage_days_pkey PRIMARY KEY (day, kind, name, service, user_id, group_id);


--
-- Name: usage_durations usage_durations_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.usage_durations
    ADD CONSTRAINT usage_durations_pkey PRIMARY KEY (period, start, kind, name, pool, outcome, bucket);


--
-- Name: usage_trends usage_trends_pkey; Type: CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.usage_trends
    ADD CONSTRAINT usage_trends_pkey PRIMARY KEY (period, start, kind, name, pool, outcome, service);


--
-- Name: kb_chunks kb_chunks_pkey; Type: CONSTRAINT; Schema: toolq_kb; Owner: toolq_kb
--

ALTER TABLE ONLY toolq_kb.kb_chunks
    ADD CONSTRAINT kb_chunks_pkey PRIMARY KEY (id);


--
-- Name: kb_documents kb_documents_pkey; Type: CONSTRAINT; Schema: toolq_kb; Owner: toolq_kb
--

ALTER TABLE ONLY toolq_kb.kb_documents
    ADD CONSTRAINT kb_documents_pkey PRIMARY KEY (id);


--
-- Name: kb_frequencies kb_frequencies_pkey; Type: CONSTRAINT; Schema: toolq_kb; Owner: toolq_kb
--

ALTER TABLE ONLY toolq_kb.kb_frequencies
    ADD CONSTRAINT kb_frequencies_pkey PRIMARY KEY (collection, term);


--
-- Name: kb_terms kb_terms_pkey; Type: CONSTRAINT; Schema: toolq_kb; Owner: toolq_kb
--

ALTER TABLE ONLY toolq_kb.kb_terms
    ADD CONSTRAINT kb_terms_pkey PRIMARY KEY (chunk);


--
-- Name: conversation_items_label; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX conversation_items_label ON public.conversation_items USING btree (label, conversation_id);


--
-- Name: conversation_items_of_user; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX conversation_items_of_user ON public.conversation_items USING btree (user_id) WHERE (user_id IS NOT NULL);


--
-- Name: ix_files_call_id; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX ix_files_call_id ON public.files USING btree (call_id);


--
-- Name: ix_files_digest; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX ix_files_digest ON public.files USING btree (digest);


--
-- Name: model_calls_by_time; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX model_calls_by_time ON public.model_calls USING brin (created_at) WITH (autosummarize='on');


--
-- Name: runs_by_time; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_by_time ON public.runs USING brin (created_at) WITH (autosummarize='on');


--
-- Name: runs_in_line; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_in_line ON public.runs USING btree (conversation_id) WHERE ((conversation_id IS NOT NULL) AND (ended_at IS NULL));


--
-- Name: runs_keyed; Type: INDEX; Schema: public; Owner: toolq
--

CREATE UNIQUE INDEX runs_keyed ON public.runs USING btree (service, idempotency_key) WHERE (idempotency_key IS NOT NULL);


--
-- Name: runs_of_group; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_of_group ON public.runs USING btree (group_id, id) WHERE ((ended_at IS NOT NULL) AND (group_id IS NOT NULL));


--
-- Name: runs_of_request; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_of_request ON public.runs USING btree (request_digest, id);


--
-- Name: runs_of_service; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_of_service ON public.runs USING btree (service, id) WHERE (ended_at IS NOT NULL);


--
-- Name: runs_of_user; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_of_user ON public.runs USING btree (user_id, id) WHERE (user_id IS NOT NULL);


--
-- Name: runs_one_turn_at_a_time; Type: INDEX; Schema: public; Owner: toolq
--

CREATE UNIQUE INDEX runs_one_turn_at_a_time ON public.runs USING btree (conversation_id) WHERE ((conversation_id IS NOT NULL) AND (status = 'running'::text));


--
-- Name: runs_open; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_open ON public.runs USING btree (owner) WHERE (ended_at IS NULL);


--
-- Name: runs_to_announce; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_to_announce ON public.runs USING btree (webhook_due_at) WHERE ((webhook_due_at IS NOT NULL) AND (ended_at IS NOT NULL));


--
-- Name: runs_unfinished; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX runs_unfinished ON public.runs USING btree (status, id) WHERE ((ended_at IS NOT NULL) AND (status <> 'completed'::text));


--
-- Name: tool_calls_approval; Type: INDEX; Schema: public; Owner: toolq
--

CREATE UNIQUE INDEX tool_calls_approval ON public.tool_calls USING btree (approval) WHERE (approval IS NOT NULL);


--
-- Name: tool_calls_by_time; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_by_time ON public.tool_calls USING brin (created_at) WITH (autosummarize='on');


--
-- Name: tool_calls_cache; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_cache ON public.tool_calls USING btree (cache_key, ended_at) WHERE ((cache_key IS NOT NULL) AND (outcome = 'ok'::text) AND (NOT cached));


--
-- Name: tool_calls_failed; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_failed ON public.tool_calls USING btree (run_id) WHERE (outcome <> 'ok'::text);


--
-- Name: tool_calls_held; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_held ON public.tool_calls USING btree (ended_at, tool) WHERE (max_wait IS NOT NULL);


--
-- Name: tool_calls_of_tool; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_of_tool ON public.tool_calls USING btree (tool, run_id) WHERE (ended_at IS NOT NULL);


--
-- Name: tool_calls_open; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_open ON public.tool_calls USING btree (run_id) WHERE (ended_at IS NULL);


--
-- Name: tool_calls_run; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX tool_calls_run ON public.tool_calls USING btree (run_id);


--
-- Name: usage_days_of_group; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX usage_days_of_group ON public.usage_days USING btree (NULLIF(group_id, ''::text), day);


--
-- Name: usage_days_of_user; Type: INDEX; Schema: public; Owner: toolq
--

CREATE INDEX usage_days_of_user ON public.usage_days USING btree (NULLIF(user_id, ''::text), day);


--
-- Name: kb_chunks_document_idx; Type: INDEX; Schema: toolq_kb; Owner: toolq_kb
--

CREATE INDEX kb_chunks_document_idx ON toolq_kb.kb_chunks USING btree (document);


--
-- Name: kb_documents_collection_is_live_source_idx; Type: INDEX; Schema: toolq_kb; Owner: toolq_kb
--

CREATE INDEX kb_documents_collection_is_live_source_idx ON toolq_kb.kb_documents USING btree (collection, is_live, source);


--
-- Name: kb_terms_counts_idx; Type: INDEX; Schema: toolq_kb; Owner: toolq_kb
--

CREATE INDEX kb_terms_counts_idx ON toolq_kb.kb_terms USING gin (counts) WITH (gin_pending_list_limit='512');


--
-- Name: model_calls born_ended; Type: TRIGGER; Schema: public; Owner: toolq
--

CREATE TRIGGER born_ended AFTER INSERT ON public.model_calls FOR EACH ROW WHEN ((new.ended_at IS NOT NULL)) EXECUTE FUNCTION public.tally_model_calls();


--
-- Name: tool_calls born_ended; Type: TRIGGER; Schema: public; Owner: toolq
--

CREATE TRIGGER born_ended AFTER INSERT ON public.tool_calls FOR EACH ROW WHEN ((new.ended_at IS NOT NULL)) EXECUTE FUNCTION public.tally_tool_calls();


--
-- Name: model_calls ended; Type: TRIGGER; Schema: public; Owner: toolq
--

CREATE TRIGGER ended AFTER UPDATE OF ended_at ON public.model_calls FOR EACH ROW WHEN (((old.ended_at IS NULL) AND (new.ended_at IS NOT NULL))) EXECUTE FUNCTION public.tally_model_calls();


--
-- Name: tool_calls ended; Type: TRIGGER; Schema: public; Owner: toolq
--

CREATE TRIGGER ended AFTER UPDATE OF ended_at ON public.tool_calls FOR EACH ROW WHEN (((old.ended_at IS NULL) AND (new.ended_at IS NOT NULL))) EXECUTE FUNCTION public.tally_tool_calls();


--
-- Name: api_keys api_keys_service_fkey; Type: FK CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_service_fkey FOREIGN KEY (service) REFERENCES public.services(name);


--
-- Name: conversation_items conversation_items_conversation_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.conversation_items
    ADD CONSTRAINT conversation_items_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES public.conversations(id) ON DELETE CASCADE;


--
-- Name: files files_call_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_call_id_fkey FOREIGN KEY (call_id) REFERENCES public.tool_calls(id);


--
-- Name: files files_digest_fkey; Type: FK CONSTRAINT; Schema: public; Owner: toolq
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_digest_fkey FOREIGN KEY (digest) REFERENCES public.blobs(digest);


--
-- Name: kb_chunks kb_chunks_document_fkey; Type: FK CONSTRAINT; Schema: toolq_kb; Owner: toolq_kb
--

ALTER TABLE ONLY toolq_kb.kb_chunks
    ADD CONSTRAINT kb_chunks_document_fkey FOREIGN KEY (document) REFERENCES toolq_kb.kb_documents(id) ON DELETE CASCADE;


--
-- Name: kb_terms kb_terms_chunk_fkey; Type: FK CONSTRAINT; Schema: toolq_kb; Owner: toolq_kb
--

ALTER TABLE ONLY toolq_kb.kb_terms
    ADD CONSTRAINT kb_terms_chunk_fkey FOREIGN KEY (chunk) REFERENCES toolq_kb.kb_chunks(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict toolq

