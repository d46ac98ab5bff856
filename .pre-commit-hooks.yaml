- id: builder-render-check
  name: images/ matches matrix.yaml
  description: Fails if `builder render` would change anything under images/.
  entry: builder render --check
  language: python
  pass_filenames: false
  always_run: true
