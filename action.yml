name: Keepwell review
description: Keep one comment on a pull request current with the decisions and reasons behind the lines that it changes.

inputs:
  url:
    description: The address of your Keepwell server.
    required: true
  key:
    description: A read-only API key for the scope.
    required: true
  scope:
    description: The scope's name, unless .keepwell.toml or the key's default names it.
    default: ""
  token:
    description: A GitHub token that may write to pull requests.
    default: ${{ github.token }}
  allow-public:
    description: Comment in a public repository too, where anyone can read the decisions that the comment quotes.
    default: "false"

runs:
  using: composite
  steps:
    - name: Install Keepwell
      if: inputs.key != ''
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/keepwell"
        "$RUNNER_TEMP/keepwell/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Comment
      if: inputs.key != ''
      shell: bash
      env:
        KEEPWELL_URL: ${{ inputs.url }}
        KEEPWELL_KEY: ${{ inputs.key }}
        SCOPE: ${{ inputs.scope }}
        GITHUB_TOKEN: ${{ inputs.token }}
        ALLOW_PUBLIC: ${{ inputs.allow-public }}
      run: '"$RUNNER_TEMP/keepwell/bin/python" -P "$GITHUB_ACTION_PATH/deploy/pull_request_comment.py"'
