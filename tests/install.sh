#!/usr/bin/env bash
# Install the committed code as users would, into clean environments, and run the main job in each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" clone
cp clone/sample_data/{machines.*,posts.csv} .

# The last python3.N on the PATH that runs, unless NEWEST_PYTHON names one.
newest=${NEWEST_PYTHON:-}
for name in $(compgen -c python3. | grep -xE 'python3\.[0-9]+' | sort -urV); do
  if [[ -z $newest ]] && "$name" -c '' 2>/dev/null; then newest=$name; fi
done

fresh() {
  rm -rf env parts
  "${PYTHON:-python3}" -m venv env
  env/bin/python -m pip install --quiet "$@"
}

# Runs the main job, and expects each extra either to work or to name its install command.
main_job() {
  local extras=$1 mlimb=env/bin/mlimb
  $mlimb split machines.arff -o parts --test 0.3
  $mlimb resample parts/machines-train.arff -o balanced.arff
  $mlimb train balanced.arff -o model.mlimb
  $mlimb evaluate parts/machines-test.arff --trained model.mlimb --require 'mean_risk<0.35'
  env/bin/python -m mlimb_cli check balanced.arff
  if [[ $extras == *plot* ]]; then
    $mlimb measure machines.arff --plot plot.png --report report.html
  else
    grep -F '".[plot]"' <($mlimb measure machines.arff --plot plot.png 2>&1)
  fi
  $mlimb train posts.csv --tags topics -o posts.mlimb --threshold f1
  $mlimb predict posts.csv --trained posts.mlimb --as tags
  local embedding='".[embed]"' workbook='".[excel]"'
  [[ $extras == *embed* ]] && embedding='is no folder'
  [[ $extras == *excel* ]] && workbook='is not a readable workbook'
  grep -F "$embedding" <($mlimb train posts.csv --tags topics -o m --embed absent 2>&1)
  grep -F "$workbook" <($mlimb measure posts.csv --input-format xlsx 2>&1)
  local expected='".[dask]"'
  [[ $extras == *dask* ]] && expected='no Dask scheduler answers'
  grep -F "$expected" <($mlimb compare machines.arff --scheduler tcp://127.0.0.1:1 2>&1)
} >/dev/null

fresh --upgrade pip
env/bin/python -m pip wheel --quiet --no-deps ./clone -w wheels
for extras in "" "[plot]" "[dask]" "[embed,excel]"; do
  fresh "$(echo wheels/*.whl)$extras"
  main_job "$extras"
  echo "ok: wheel$extras"
done
for extras in "" "[plot,dask]"; do
  fresh "mlimb$extras @ git+file://localhost$work/clone"
  main_job "$extras"
  echo "ok: git URL$extras"
done

PYTHON=$newest fresh "$(echo wheels/*.whl)[plot,dask,excel]"
PYTHONWARNINGS=error::DeprecationWarning,error::PendingDeprecationWarning,error::FutureWarning \
  main_job "[plot,dask,excel]"
echo "ok: $(env/bin/python -V), with deprecations as errors"

sed -nE '/^dependencies/,/^dev =/p' clone/pyproject.toml | grep -oE '[a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' >lowest.txt
fresh --constraint lowest.txt --editable "./clone[dev,plot,dask,embed,excel]"
env/bin/python -m compileall -q clone/mlimb_cli
(cd clone && ../env/bin/python -m pytest -q -n auto)
echo "ok: lowest versions:" $(cat lowest.txt)
