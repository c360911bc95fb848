from tests.prebuilt.stage import stage, whole_stage

__all__ = ["stage", "whole_stage"]
