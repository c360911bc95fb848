"""Rank skills, or anything else with a name and a description, against a message, and read a project's rule files.

numpy, `rank_bm25`, the stemmer, the YAML parser and the glob libraries load on first use, not on import.
"""

from langgraph_reminders import Classifier, Match
from langgraph_reminders.matching._bm25 import BM25Classifier
from langgraph_reminders.matching._hybrid import HybridClassifier
from langgraph_reminders.matching._loading import load_skills
from langgraph_reminders.matching._rules import Rule, load_rules
from langgraph_reminders.matching._skill import Skill

__all__ = ["BM25Classifier", "Classifier", "HybridClassifier", "Match", "Rule", "Skill", "load_rules", "load_skills"]
