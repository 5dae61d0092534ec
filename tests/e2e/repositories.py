"""Made-up git repositories, and the Kerf that works in them."""

import dataclasses

from harness import ANY_STATUS, PROGRAMS, parse_json

# A job whose figure is the number in a file, so that nothing depends on speed.
COUNTED = "[job cost]\ncommand = echo main,steps,$(cat cost)\nresults = stdout\n"
BUILD = "[build]\ncommand = cc -O2 -g app.c -o app\n"


class Repository:
    def __init__(self, kerf, name="project", *init, clone=None):
        self.home = kerf.cwd
        self.path = kerf.cwd / name
        self.environment = {
            "HOME": str(self.home), "XDG_CACHE_HOME": str(self.home / "cache"),
            "TMPDIR": str(self.home), "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{who}_{what}": "tests" for who in ("AUTHOR", "COMMITTER")
               for what in ("NAME", "EMAIL")}}
        self.kerf = kerf
        self.git(*(["clone", "-q", *init, clone] if clone else ["init", "-q", "-b", "main", *init]),
                 self.path)
        self.kerf = dataclasses.replace(kerf, cwd=self.path)

    def git(self, *words, **options):
        return self.kerf.run_program("git", "-c", "protocol.file.allow=always", *words,
                                     env=self.environment, **options).stdout.strip()

    def write(self, **files):
        """In a name, __ stands for a dot."""
        for name, text in files.items():
            path = self.path / name.replace("__", ".")
            path.unlink(missing_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else str(text).encode())

    def commit(self, **files):
        self.write(**files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", f"change {' '.join(files)}")
        return self.git("rev-parse", "HEAD")

    def add_app(self, jobs, settings="", build=BUILD, **files):
        return self.commit(app__c=(PROGRAMS / "history/app.c").read_text(), settings__h=settings,
                           kerf__ini=build + jobs, **files)

    def __call__(self, *words, env=None, **options):
        return self.kerf(*words, env={**self.environment, **(env or {})}, **options)

    def start(self, *words):
        return self.kerf.start(*words, env=self.environment)

    def json(self, *words, **options):
        return parse_json(self(*words, "--format=json", **options).stdout)

    def describe(self):
        """All that Kerf must leave as it is."""
        files = {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()
                 and ".git" not in path.parts}
        return (files, (self.path / self.git("rev-parse", "--git-path", "index")).read_bytes(),
                self.git("rev-parse", "HEAD"), self.git("worktree", "list"),
                self.git("for-each-ref"), self.git("stash", "list"))

    def list_builds(self):
        return sorted(self.home.glob("cache/kerf/builds/*"))

    def check_objects(self):
        result = self.kerf.run_program("git", "fsck", "--strict", "--no-dangling",
                                       env=self.environment, status=ANY_STATUS)
        assert (result.returncode, result.stdout) == (0, ""), result.stderr


def verdicts(profile, metric=None):
    return {(row["name"], row["metric"]) if metric is None else row["name"]: row["verdict"]
            for row in profile["tables"]["comparisons"] if metric in (None, row["metric"])}
