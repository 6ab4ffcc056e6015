"""Finding the passages of a conversation or a commit message that state a decision, a rule or a correction."""

from keepwell.domain.proposals.extraction import Proposal, proposals_in

__all__ = ["Proposal", "proposals_in"]
