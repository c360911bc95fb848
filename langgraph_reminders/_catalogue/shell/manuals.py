"""The options of common programs, as their manuals list them.

Commas separate the options, and spaces the spellings of one. The last spelling is the one that we use. It ends in `=`
if the option takes a value, and in `?` if it may have one joined to it, as in `-i.bak`. `-D > --delete --force` is
short for the options on the right. An option that has one spelling and no value needs no entry.
"""

_FORCE = "-f --force"
_QUIET = "-q --quiet, -v --verbose"
_COPY = (
    f"{_FORCE}, -i --interactive, -n --no-clobber, -u --update, -v --verbose, -b --backup, -S --suffix=, "
    "-t --target-directory=, -T --no-target-directory"
)
_SEARCH = (
    "-e --regexp=, -f --file=, -m --max-count=, -A --after-context=, -B --before-context=, -C --context=, "
    "--include=, --exclude=, --exclude-dir="
)
_MERGE = f"{_QUIET}, -s --strategy=, -X --strategy-option=, -S --gpg-sign?"
_CONTAINER = "-d --detach, -i --interactive, -t --tty, -e --env=, --env-file=, -u --user=, -w --workdir="
_KUBECTL = (
    "-n --namespace=, -s --server=, --context=, --cluster=, --kubeconfig=, --user=, --as=, --token=, "
    "--request-timeout=, -v --v=, -A --all-namespaces, -l --selector=, -o --output=, -c --container="
)
_UV = (
    "-p --python=, -w --with=, --with-editable=, --with-requirements=, --from=, --group=, --only-group=, --no-group=, "
    "--extra=, --project=, --package=, --directory=, --env-file=, --index=, --index-url=, --config-file=, --cache-dir="
)

OPTIONS = {
    # The programs that rules are usually about.
    "rm": f"{_FORCE}, -r -R --recursive, -d --dir, -v --verbose",
    "mv": _COPY,
    "cp": f"{_COPY}, -r -R --recursive, -a --archive > --archive --recursive, -l --link, -s --symbolic-link, "
    "-L --dereference, -P --no-dereference, -p --preserve",
    "chmod, chown, chgrp": "-R --recursive, -f --silent --quiet, -c --changes, -v --verbose, --reference=",
    "git": "-C=, -c=, --git-dir=, --work-tree=, --namespace=, -P --no-pager",
    "git add": f"{_FORCE}, -A --all, -u --update, -p --patch, -i --interactive, -n --dry-run, -N --intent-to-add",
    "git apply": "-R --reverse, -p=, --directory=, --exclude=, --include=",
    "git branch": f"{_FORCE}, {_QUIET}, -d --delete, -m --move, -c --copy, -a --all, -r --remotes, -l --list, "
    "-u --set-upstream-to=, -D > --delete --force, -M > --move --force, -C > --copy --force",
    "git checkout": f"{_FORCE}, -b=, -B=, --orphan=, -d --detach, -m --merge, -p --patch, -q --quiet, -t --track?",
    "git clean": f"{_FORCE}, -n --dry-run, -i --interactive, -q --quiet, -e --exclude=",
    "git commit": f"{_QUIET}, -n --no-verify, -a --all, -m --message=, -F --file=, -c --reedit-message=, "
    "-C --reuse-message=, -t --template=, -s --signoff, -e --edit, -p --patch, -i --include, -o --only, "
    "-S --gpg-sign?, -u --untracked-files?, --author=, --date=, --fixup=, --squash=, --trailer=",
    "git merge": f"{_MERGE}, -m --message=, -F --file=, -e --edit",
    "git mv": f"{_FORCE}, -n --dry-run, -v --verbose",
    "git push": f"{_FORCE}, {_QUIET}, -d --delete, -n --dry-run, -u --set-upstream, -o --push-option=, --repo=, "
    "--mirror > --mirror --force",
    "git rebase": f"{_MERGE}, -i --interactive, -f --force-rebase, -m --merge, -x --exec=, --onto=",
    "git reset": "-q --quiet, -p --patch",
    "git restore": "-s --source=, -S --staged, -W --worktree, -p --patch, -m --merge, -q --quiet",
    "git rm": f"{_FORCE}, -n --dry-run, -q --quiet",
    "git stash": "-u --include-untracked, -a --all, -k --keep-index, -S --staged, -p --patch, -m --message=",
    "git switch": f"{_FORCE}, -c --create=, -C --force-create=, -d --detach, -m --merge, -q --quiet, -t --track?",
    "git tag": f"{_FORCE}, -d --delete, -a --annotate, -l --list, -s --sign, -m --message=, -F --file=",
    "docker": "-H --host=, -c --context=, -l --log-level=, --config=, -D --debug",
    "docker run, docker create": f"{_CONTAINER}, -v --volume=, -p --publish=, -P --publish-all, -l --label=, "
    "-m --memory=, -h --hostname=, --net --network=, --name=, --mount=, --entrypoint=, --platform=, --cap-add=, --pid=",
    "docker exec": _CONTAINER,
    "docker build": "-t --tag=, -f --file=, -q --quiet, --build-arg=, --target=, --platform=",
    "docker push": "-a --all-tags, -q --quiet",
    "docker rm": f"{_FORCE}, -v --volumes, -l --link",
    "docker rmi, docker volume rm, docker network rm": _FORCE,
    "docker system prune, docker image prune, docker volume prune, docker container prune, docker network prune, "
    "docker builder prune": f"{_FORCE}, -a --all, --filter=",
    "docker compose": "-f --file=, -p --project-name=, --profile=, --env-file=, --project-directory=",
    "docker compose down": "-v --volumes, -t --timeout=, --rmi=",
    "docker compose rm": f"{_FORCE}, -v --volumes, -s --stop",
    "docker compose up": "-d --detach, -V --renew-anon-volumes, -t --timeout=",
    "kubectl": f"{_KUBECTL}, -f --filename=, -k --kustomize=, -R --recursive, --grace-period=",
    "kubectl exec, kubectl run, kubectl attach": f"{_KUBECTL}, -i --stdin, -t --tty",
    "kubectl logs": f"{_KUBECTL}, -f --follow, -p --previous",
    # For the rest, it is enough to tell a value from a file or a command.
    "head, tail": "-n --lines=, -c --bytes=",
    "nl": "-b=, -n=, -s=, -v=, -w=",
    "grep, egrep, fgrep, git grep": _SEARCH,
    "rg, ag, ack": f"{_SEARCH}, -g --glob=, -t --type=, -T --type-not=",
    "diff": "-U=, -C=, -I=, -x --exclude=, --label=",
    "sed, gsed": "-e --expression=, -f --file=, -i --in-place?, -l --line-length=",
    "awk, gawk": "-F --field-separator=, -v --assign=, -f --file=, -e --source=, -i --include=",
    "jq": "-f --file=",
    "perl": "-E -e=, -I=, -i?, -M?, -m?, -F?, -C?, -x?, -d?, -D?, -V?",
    "ruby": "-e=, -I=, -r=, -i?, -F?",
    "python": "-c=, -W=, -X=",
    "node": "-p --print -e --eval=, -r --require=, --import=",
    "php": "-r=, -d=",
    "tee": "-a --append",
    "touch, truncate": "-d --date=, -r --reference=, -s --size=, -t=",
    "mkdir": "-p --parents, -m --mode=",
    "ln": f"{_FORCE}, -s --symbolic, -S --suffix=, -t --target-directory=",
    "install": "-d --directory, -m --mode=, -o --owner=, -g --group=, -t --target-directory=",
    "rsync": "-n --dry-run, -e --rsh=, -f --filter=, --exclude=, --include=, --exclude-from=",
    "patch": "-p --strip=, -i --input=, -d --directory=",
    "sort": "-o --output=, -k --key=, -t --field-separator=",
    "curl": "-o --output=, -O --remote-name, -X --request=, -H --header=, -d --data=, -u --user=, -w --write-out=",
    "wget": "-O --output-document=",
    "tar": "-x --get --extract, -c --create, -f --file=, -C --directory=",
    "black, isort, ruff format": "-l --line-length=, -t --target-version=, --config=, --profile=, --exclude=",
    "prettier": "-w --write, -c --check, --config=",
    "find": "-name=, -iname=, -path=, -ipath=, -regex=, -type=, -maxdepth=, -mindepth=, -newer=, -size=, -perm=, "
    "-user=, -mtime=, -ctime=, -atime=, -mmin=, -printf=",
    "sudo, doas": "-u --user=, -g --group=, -h --host=, -p --prompt=, -C --close-from=, -D --chdir=, -r --role=, "
    "-t --type=, -T --command-timeout=",
    "env": "-u --unset=, -C --chdir=",
    "exec": "-a=",
    "time": "-f --format=, -o --output=",
    "stdbuf": "-i --input=, -o --output=, -e --error=",
    "nice": "-n --adjustment=",
    "ionice": "-c --class=, -n --classdata=",
    "timeout": "-k --kill-after=, -s --signal=",
    "flock": "-w --wait --timeout=, -E --conflict-exit-code=",
    "watch": "-n --interval=",
    "xargs": "-a --arg-file=, -d --delimiter=, -E=, -I=, -i --replace?, -L=, -l?, -e?, -n --max-args=, "
    "-P --max-procs=, -s --max-chars=",
    "xvfb-run": "-s --server-args=, -n --server-num=",
    "npx, bunx, npm exec, pnpm dlx": "-p --package=, -w --workspace=",
    "npm": "-w --workspace=, --prefix=",
    "pnpm": "-F --filter=, -C --dir=",
    "uv, uv run, uvx": _UV,
    "poetry": "-C --directory=, -P --project=",
    "pipx run": "--spec=, --python=",
    "conda run": "-n --name=, -p --prefix=, --cwd=",
    "coverage run": "--source=, --rcfile=, --include=, --omit=, --data-file=",
    "bash, sh, zsh, dash": "-o=, -O=, --rcfile=",
}

SAME_COMMANDS = {
    "docker-compose": "docker compose",
    "docker container run": "docker run",
    "docker container create": "docker create",
    "docker container exec": "docker exec",
    "docker container rm": "docker rm",
    "docker container remove": "docker rm",
    "docker container kill": "docker kill",
    "docker container stop": "docker stop",
    "docker image build": "docker build",
    "docker buildx build": "docker build",
    "docker image push": "docker push",
    "docker image rm": "docker rmi",
    "docker image remove": "docker rmi",
    "docker volume remove": "docker volume rm",
}

ONE_DASH = {"find", "go", "java", "terraform", "tofu"}
"""The programs whose long options have one dash, so that `-exec` is not four letters."""

OPTIONS_FIRST = {"python", "perl", "ruby", "node", "php"}
"""Like the wrappers, these pass on all that follows their first operand."""
