name: census
description: Fail a pull request that breaks or weakens the guards in front of an AI coding agent
inputs:
  package:
    description: The census to install, as a version, a wheel's path or URL, or a folder of wheels. Empty compiles it
    default: ""
  base:
    description: The commit that supplies the policy and the baseline
    default: ${{ github.event.pull_request.base.sha }}
  mode:
    description: "`probe` runs the repository's hooks in a sandbox; `report` only reads files"
    default: probe
  project:
    description: The folder that the agent is started in
    default: .
  accept-policy:
    description: "`true` once the policy's owner has approved what the pull request loosens in census.toml"
    default: "false"
  org-policy:
    description: The organisation's policy, in a file that the pull request cannot change
    default: ""
runs:
  using: composite
  steps:
    - name: Install census
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: |
        "$GITHUB_ACTION_PATH/ci/install.sh" "$RUNNER_TEMP/census" "$PACKAGE"
        echo "$RUNNER_TEMP/census/bin" >>"$GITHUB_PATH"
    - name: Install bubblewrap
      if: inputs.mode == 'probe'
      shell: bash
      run: |
        sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
        # Ubuntu 24.04 and later keep user namespaces from programs that have no AppArmor profile.
        sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
    - name: Compare with the base
      shell: bash
      working-directory: ${{ inputs.project }}
      env:
        BASE: ${{ inputs.base }}
        MODE: ${{ inputs.mode }}
        ACCEPT_POLICY: ${{ inputs.accept-policy }}
        ORG_POLICY: ${{ inputs.org-policy }}
      run: |
        flags=(--base "$BASE" --mode "$MODE" --yes --format github --summary "$GITHUB_STEP_SUMMARY")
        if [ "$ACCEPT_POLICY" = true ]; then flags+=(--accept-policy); fi
        if [ -n "$ORG_POLICY" ]; then flags+=(--org-policy "$ORG_POLICY"); fi
        census gate "${flags[@]}"
