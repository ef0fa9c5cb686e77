"""Where vectors are kept. A store knows chunks by their ids alone, and never sees any text."""

from ..database import Database
from ..settings import KnowledgeSettings
from .pgvector import Pgvector
from .store import Store
from .vendor import VendorStore


def store_for(settings: KnowledgeSettings, database: Database) -> Store:
    """Each vendor's client is an optional extra, so it is imported only if it is chosen."""
    match settings.vector_store:
        case "pgvector":
            return Pgvector(database, settings.collection)
        case "qdrant":
            from .qdrant import Qdrant

            return VendorStore(Qdrant, settings)
        case "pinecone":
            from .pinecone import Pinecone

            return VendorStore(Pinecone, settings)
        case "milvus":
            from .milvus import Milvus

            return VendorStore(Milvus, settings)
