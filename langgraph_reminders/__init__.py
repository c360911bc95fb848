"""Hidden, well-timed system reminders for LangGraph agents."""

from langgraph_reminders._vocabulary.classifier import Classifier, Match

__all__ = ["Classifier", "Match"]
