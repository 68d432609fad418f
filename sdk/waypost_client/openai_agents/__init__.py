"""OpenAI Agents whose tools wait for approval. Only this folder imports that library."""

from waypost_client.openai_agents.reviewed import ReviewedAgent
from waypost_client.tools.adapters import Unsupported

__all__ = ["ReviewedAgent", "Unsupported"]
