"""The `toolq` command, with a worker that wins every claim. The checks must catch it."""

import sqlalchemy as sa

from toolq.store import calls
from toolq_cli.main import main

_FENCE = "WHERE id = ANY(:ids) AND ("

if __name__ == "__main__":
    claim = calls._CLAIM_CALLS.text
    assert _FENCE in claim
    calls._CLAIM_CALLS = sa.text(claim.replace(_FENCE, f"{_FENCE} true OR"))
    main(prog_name="toolq")
