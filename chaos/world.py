"""All that a kind of work may use."""

from contextlib import ExitStack

from chaos.api import Api
from chaos.clients import Clients
from chaos.evidence import Evidence
from chaos.gateways import Gateways
from chaos.installation import Installation
from chaos.probe import Probe
from chaos.witness import Witness


class World:
    def __init__(
        self, installation: Installation, witness: Witness, evidence: Evidence, cleanup: ExitStack
    ) -> None:
        self.installation, self.witness, self.evidence = installation, witness, evidence
        self.api = Api(installation.ports, installation.tokens)
        self.clients = Clients(self.api, evidence, witness.origin)
        self.probe = Probe(self.api, self.clients, evidence, installation.ports)
        self.gateways = Gateways(installation, self.api, witness, evidence, cleanup)
        cleanup.callback(self.api.close)
