"""Rank skills, or anything else with a name and a description, against a message.

numpy, `rank_bm25`, the stemmer and the YAML parser load on first use, not on import.
"""

from langgraph_reminders import Classifier, Match
from langgraph_reminders.matching._bm25 import BM25Classifier
from langgraph_reminders.matching._hybrid import HybridClassifier
from langgraph_reminders.matching._loading import load_skills
from langgraph_reminders.matching._skill import Skill

__all__ = ["BM25Classifier", "Classifier", "HybridClassifier", "Match", "Skill", "load_skills"]
