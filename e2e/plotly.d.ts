// The part of plotly.js that the portal's script calls.
declare const Plotly: {
  react(element: HTMLElement, data: object[], layout: object, config: object): Promise<unknown>;
};
