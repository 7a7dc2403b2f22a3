flour:  {type: int, low: 30, high: 70, step: 5}
butter: {type: int, low: 10, high: 45, step: 5}
sugar:  {type: int, low: 5, high: 35, step: 5}
oats:   {type: int, low: 0, high: 30, step: 5}
oven:   {type: choice, values: [160, 175, 190]}
