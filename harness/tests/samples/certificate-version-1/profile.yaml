version: 1
profile: sample
about: Two functions.
select:
  cases: ["maths::*"]
seal:
  revision: 1
  hash: "6fdf21de43323dd74870e27b7123105cdb36ea2993fd79b2ec2cf916d4851c73"
  earlier: []
  cases:
    "maths::sine": "3c58c918625c08438a82a34c7d1c5843"
    "maths::tangent": "110cba6a8eee7e65c05f8ecb77ca73e2"
