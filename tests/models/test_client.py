"""What goes over the wire to a model server, held to the `openai` package's own client."""

import gzip
import ssl
from base64 import b64encode

import openai
import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from orchestrator.models.client import Client
from orchestrator.models.failures import ModelError
from orchestrator.models.server import ModelServer
from toolq.config import ModelConfig

UNLIKE = ("x-stainless-", "accept-encoding", "connection")


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
async def serve():
    """Starts a server that notes its requests, and gives these replies before its usual one."""
    servers = []

    async def serve(*replies, **options):
        async def answer(request):
            server.seen.append((request, await request.read()))
            return unsent.pop(0) if unsent else web.json_response({"data": []})

        app, unsent = web.Application(), list(replies)
        app.router.add_route("*", "/{path:.*}", answer)
        server = Server(app, host="127.0.0.1")
        await server.start_server(**options)
        server.seen, server.url = [], str(server.make_url("/v1"))
        servers.append(server)
        return server

    yield serve
    for server in servers:
        await server.close()


async def read(url, path="/chat/completions", body=b"{}"):
    async with Client(url, "the-key") as client:
        return await (await client.reply_to(path, body)).read()


def essentials(request, body):
    headers = {name.lower(): value for name, value in request.headers.items()}
    kept = {name: value for name, value in headers.items() if not name.startswith(UNLIKE)}
    return request.method, request.path_qs, kept | {"user-agent": None}, body


async def test_requests_equal_those_of_the_packages_own_client(serve):
    server = await serve()
    requests = [("/responses", b'{"a":1}'), ("/responses", b'{"longer":2}'), ("/models", None)]
    async with Client(f"{server.url}?api-version=1", "the-key") as client:
        for path, body in requests:
            await (await client.reply_to(path, body)).read()
    async with openai.AsyncOpenAI(
        base_url=server.url, api_key="the-key", default_query={"api-version": "1"}
    ) as client:
        for path, body in requests:
            await (
                client.post(path, cast_to=object, content=body) if body else client.models.list()
            )
    seen = [essentials(*each) for each in server.seen]
    assert len(seen) == 6
    assert seen[:3] == seen[3:]


async def test_a_packed_reply_and_a_packed_refusal_are_read(serve):
    def packed(status, body):
        headers = {"Content-Encoding": "gzip", "Retry-After": "7"}
        return web.Response(status=status, body=gzip.compress(body), headers=headers)

    server = await serve(packed(200, b'"well"'), packed(429, b'{"error": {"code": "slow"}}'))
    assert await read(server.url) == b'"well"'
    with pytest.raises(openai.RateLimitError) as refusal:
        await read(server.url)
    assert (refusal.value.code, refusal.value.response.headers["retry-after"]) == ("slow", "7")


async def test_a_redirect_to_another_server_takes_the_body_and_not_the_key(serve):
    other = await serve()
    first = await serve(web.Response(status=307, headers={"Location": f"{other.url}/moved"}))
    await read(first.url, body=b'{"a":1}')
    [(request, body)] = other.seen
    assert (request.path, body) == ("/v1/moved", b'{"a":1}')
    assert "Authorization" not in request.headers


async def test_a_certificate_is_trusted_only_if_its_issuer_is(serve, monkeypatch, tmp_path):
    issuer, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    server = await serve(ssl=context)
    with pytest.raises(openai.APIConnectionError) as failure:
        await read(server.url)
    assert isinstance(failure.value.__cause__, ssl.SSLCertVerificationError)
    issuer.cert_pem.write_to_path(tmp_path / "issuer.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "issuer.pem"))
    assert await read(server.url) == b'{"data": []}'


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_the_environments_proxy_is_used_unless_the_server_is_exempt(
    serve, monkeypatch, variable, scheme
):
    server, proxy = await serve(), await serve()
    monkeypatch.setenv(variable, f"{scheme}ann:p%40ss@127.0.0.1:{proxy.port}")
    await read(server.url)
    [(request, _)] = proxy.seen
    assert str(request.url) == f"{server.url}/chat/completions"
    assert request.headers["Proxy-Authorization"] == f"Basic {b64encode(b'ann:p@ss').decode()}"

    monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.1")
    await read(server.url)
    [(request, _)] = server.seen
    assert "Proxy-Authorization" not in request.headers


async def test_a_proxys_refusal_is_told_without_its_password(serve, monkeypatch):
    server, proxy = await serve(), await serve()
    monkeypatch.setenv("HTTPS_PROXY", f"http://ann:hidden@127.0.0.1:{proxy.port}")
    config = ModelConfig.model_validate({"BaseUrl": server.url.replace("http", "https")})
    through_it = ModelServer(config)
    with pytest.raises(ModelError) as failure:
        await through_it.models()
    await through_it.close()
    assert f"127.0.0.1:{proxy.port}" in str(failure.value)
    assert "hidden" not in str(failure.value)


@pytest.mark.parametrize("exempt", ["127.0.0.0/8", "localhost,*", "http://127.0.0.1"])
async def test_each_usual_form_of_no_proxy_exempts_the_server(serve, monkeypatch, exempt):
    server, proxy = await serve(), await serve()
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.port}")
    monkeypatch.setenv("NO_PROXY", exempt)
    await read(server.url)
    assert (len(server.seen), len(proxy.seen)) == (1, 0)


@pytest.mark.parametrize("target", ["/v1/models?code=hidden", "ftp://127.0.0.1/?code=hidden"])
async def test_a_failure_is_told_without_the_query(serve, target):
    server = await serve(
        *(web.Response(status=307, headers={"Location": target}) for _ in range(20))
    )
    looping = ModelServer(ModelConfig.model_validate({"BaseUrl": f"{server.url}?code=hidden"}))
    with pytest.raises(ModelError, match=r"redirects too often|ftp://") as failure:
        await looping.models()
    await looping.close()
    assert "hidden" not in str(failure.value)
