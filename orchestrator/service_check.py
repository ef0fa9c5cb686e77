"""Warns of service names that the config and the database don't agree on."""

import logging

from toolq.config import Config
from toolq.config.problems import Problem, hint
from toolq.records.keys import find_spellings
from toolq.store.keys import KeyStore

log = logging.getLogger(__name__)


async def warn_of_mismatched_services(config: Config, keys: KeyStore) -> None:
    """A section with no key can't be an error, as a service's first key is made at run time."""
    stored = await keys.service_names()
    for name in config.services:
        match find_spellings(name, stored):
            case []:
                message = f"no key belongs to such a service{hint(name, stored)}"
            case [_]:
                continue
            case spellings:
                message = f"applies to each of the separate services {', '.join(spellings)}"
        log.warning("%s", config.places.show(Problem(("Services", name), message)))
