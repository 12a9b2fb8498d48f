declare global {
  var pay: (amount: number) => string;
}

globalThis.pay = (amount) => `paid ${amount}`;

export {};
