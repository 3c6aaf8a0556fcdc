"""One real client in one scratch repository, and what was expected of it."""

from clients import CLIENTS
from mock_model import serving


class Trial:
    def __init__(self, agents, sandbox):
        self.agent, self.name, self.sandbox = agents[0], "+".join(agents), sandbox
        self.client = CLIENTS[self.agent](sandbox)
        self.output = ""
        self.failed = False

    def run_client(self, *calls, options=()):
        with serving(calls) as model:
            done = self.client.run(model.url, options)
        self.output = done.stdout + done.stderr + "\n" + model.last_turns()
        return model

    def expect(self, description, found, wanted=True):
        print(f"{'ok  ' if found == wanted else 'FAIL'}  {self.name}: {description}", flush=True)
        if found != wanted:
            self.failed = True
            print(f"wanted {wanted}\nfound  {found}\n{self.output[-3000:]}", flush=True)
            self.output = ""

    def codes(self):
        return [entry["reason_code"] for entry in self.sandbox.log(self.agent)]
