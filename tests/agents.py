"""LangChain agents for tests, with the same face as `Chat`."""

from langchain.agents import create_agent

from langgraph_reminders.middleware import ReminderMiddleware
from tests.support import Chat


class Agent(Chat):
    """One thread of an agent. `before` and `after` are the middleware on either side of ours."""

    def __init__(self, reminders, script=None, *, before=(), after=(), factory=create_agent, ours=None, **arguments):
        self._neighbours, self._factory, self._ours = (before, after), factory, ours or {}
        super().__init__(reminders, script, **arguments)

    def restart(self, reminders=None):
        self.reminders = reminders or self.reminders
        before, after = self._neighbours
        middleware = [*before, ReminderMiddleware(self.reminders, **self._ours), *after]
        self.graph = self._factory(self.model, self._tools, middleware=middleware, **self._arguments)
