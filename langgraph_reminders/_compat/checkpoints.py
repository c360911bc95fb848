"""The tasks that a checkpoint has waiting, and how to hand one to another node as the checkpoint is loaded."""

from collections.abc import Callable, Collection
from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START
from langgraph.types import Send

_TRIGGER = "branch:to:"
_SENDS = "__pregel_tasks"


def with_migration(graph: Any, migrate: Callable[["StoredTasks"], None]) -> Any:
    """Have a compiled graph call `migrate` wherever LangGraph runs its own migrations.

    It takes a subclass, because a server copies the graph by calling its class.
    """
    base: Any = type(graph)

    class CompiledStateGraph(base):  # type: ignore[misc]
        def __init__(self, **arguments: Any) -> None:
            super().__init__(**arguments)
            self.nodes: dict[str, Any] = _Nodes(self.nodes)

        def _migrate_checkpoint(self, checkpoint: Any) -> None:
            super()._migrate_checkpoint(checkpoint)
            migrate(StoredTasks(self, checkpoint))

    graph.__class__ = CompiledStateGraph
    graph.nodes = _Nodes(graph.nodes)
    return graph


class _Nodes(dict[str, Any]):
    """A graph's nodes, and stand-ins that a stored task can find by name, but that are never listed or drawn."""

    def __init__(self, nodes: dict[str, Any]) -> None:
        super().__init__(nodes)
        self.stand_ins: dict[str, Any] = {}

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.stand_ins

    def __missing__(self, name: str) -> Any:
        return self.stand_ins[name]


class StoredTasks:
    """A checkpoint that a graph has just loaded. What is changed here is stored only if the graph then runs."""

    def __init__(self, graph: Any, checkpoint: Any) -> None:
        self._graph = graph
        self._checkpoint = checkpoint
        self._values = checkpoint["channel_values"]
        self._versions = checkpoint["channel_versions"]
        self._seen = checkpoint["versions_seen"]

    def value(self, key: str) -> Any:
        return self._values.get(key)

    def due_at_missing_nodes(self) -> list[tuple[str, bool]]:
        """Return each node that is due and that the graph lacks, and whether it is due by a `Send`."""
        sent = [(send.node, True) for send in self._values.get(_SENDS, ())]
        triggered = [(key.removeprefix(_TRIGGER), False) for key in self._values if key.startswith(_TRIGGER)]
        return [(node, is_sent) for node, is_sent in sent + triggered if self._is_missing(node)]

    def ran_last(self, among: Collection[str]) -> str:
        """Return which ran last, of these nodes, the missing ones and the graph's start."""
        ran = [
            node for node, seen in self._seen.items() if seen and (node in (*among, START) or self._is_missing(node))
        ]
        return str(max(ran, key=lambda node: max(self._seen[node].values())))

    def has_edges(self, node: str) -> bool:
        builder = self._graph.builder
        return bool(builder.branches.get(node)) or any(source == node for source, _ in builder.edges)

    def sole_successor(self, node: str, among: Collection[str]) -> str | None:
        """Return the one of these nodes that follows `node`, with no breakpoint, whenever the run doesn't end."""
        graph = self._graph
        successors = {target for source, target in graph.builder.edges if source == node}
        successors.update(graph.builder.nodes[node].ends or ())
        for router in graph.builder.branches.get(node, {}).values():
            ends = router.ends or {name: name for name in graph.builder.nodes}
            successors.update(target for answer, target in ends.items() if answer != END)
        successors -= {node, END}
        if len(successors) != 1 or not successors.issubset(among) or successors & set(graph.interrupt_before_nodes):
            return None
        return str(successors.pop())

    def move(self, node: str, to: str) -> None:
        """Run another node in place of one that an edge has led to."""
        self._write(_TRIGGER + to, None, replacing=_TRIGGER + node)

    def stand_in(self, node: str, like: str, run: Callable[[Any], None] | None = None) -> None:
        """Do a missing node's task with the code of the node `like`, or with `run`, and go on by that node's edges."""
        name = node  # A task that was sent keeps its id this way, and with it its interrupt.
        if _TRIGGER + node in self._values:
            name = f"after_{node}"
            self._write(_SENDS, [*self._values.get(_SENDS, ()), Send(name, {})], replacing=_TRIGGER + node)
        original = self._graph.nodes[like]
        self._graph.nodes.stand_ins[name] = original.copy({"bound": RunnableLambda(run)}) if run else original

    def forget_stand_ins(self) -> None:
        """Otherwise `update_state` could take a stand-in for the node that ran last."""
        for node in self._seen.keys() & self._graph.nodes.stand_ins.keys():
            del self._seen[node]

    def _write(self, channel: str, value: Any, replacing: str) -> None:
        del self._values[replacing]
        self._values[channel] = value
        self._versions[channel] = self._versions.pop(replacing)
        self._checkpoint["updated_channels"] = None  # LangGraph then looks at every node.

    def _is_missing(self, node: str) -> bool:
        return not node.startswith("__") and node not in self._graph.builder.nodes
